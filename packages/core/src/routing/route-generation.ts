/** Routes are cached. Whatever changes where a message would go starts a new generation, and so ends them all. */
export class RouteGeneration {
  current = 0;

  invalidate(): void {
    this.current++;
  }
}
