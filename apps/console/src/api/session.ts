import type { Session } from "@ferrymq/admin/api";
import { computed, signal } from "@preact/signals";

export const session = signal<Session | undefined>(undefined);

/** Only hides the controls that a viewer may not use. The broker checks each request itself. */
export const isAdmin = computed(() => session.value?.role === "admin");
