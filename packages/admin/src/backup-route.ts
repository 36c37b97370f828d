import { audited } from "./audit.ts";
import { sendBackup } from "./backup-download.ts";
import { type Call, servingOf } from "./operations/call.ts";

/** Rejects only while the caller can still be told why. */
export async function serveBackup(input: Record<string, unknown>, call: Call): Promise<void> {
  const { host, caller, context } = call;
  const response = context.env.outgoing;
  try {
    await audited(call, "backup", input, async () => {
      const backup = await servingOf(call).backups.begin();
      // Messages leave from here on, whether or not the broker lives to log the end.
      const fields = { event: "admin", operation: "backup", user: caller.user, address: caller.peer.address };
      host.audit.info({ ...fields, outcome: "begun", messages: backup.messages }, `${caller.user} began a backup`);
      await sendBackup(backup, response, host.clock);
    });
  } catch (error) {
    if (!response.headersSent) throw error;
  }
}
