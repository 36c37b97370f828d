// undici's main module would also set the dispatcher that the whole process's `fetch` uses.
declare module "undici/lib/dispatcher/pool.js" {
  import { Pool } from "undici";
  export default Pool;
}
