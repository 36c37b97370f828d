import type { LoginAnswer } from "../identity.ts";
import { type HttpAnswer, HttpClient, parseObject } from "./http-client.ts";
import type { SourceContext, SourceHooks } from "./login-source.ts";
import { RemoteCalls } from "./remote-calls.ts";
import type { HttpSettings } from "./settings.ts";

/** Asks a web service about each login. */
export function httpLogins(settings: HttpSettings, context: SourceContext): SourceHooks {
  const { url, bearerToken } = settings;
  const headers = bearerToken === undefined ? {} : { authorization: `Bearer ${bearerToken}` };
  const client = new HttpClient(settings);
  const calls = new RemoteCalls(settings, context);
  return {
    authenticate({ userName = "", password = "" }, { clientId = null, protocol, address }) {
      const body = { userName, password, clientId, protocol, address };
      return calls.ask(body, address, async (signal) =>
        judge(userName, await client.send({ url, headers, body, signal })),
      );
    },
    invalidate: (user) => calls.invalidate(user),
  };
}

function judge(name: string, { status, text }: HttpAnswer): LoginAnswer {
  if (status === 401 || status === 403) return false;
  if (status !== 200) throw new Error(`it answered ${status}, and not 200, 401 or 403`);
  // A web server that answers 200 to everything, or 200 with an error inside, must let nobody in.
  const groups = parseObject(text)?.groups;
  if (Array.isArray(groups) && groups.every((group) => typeof group === "string")) return { name, groups };
  throw new Error('it answered 200, but not with JSON such as { "groups": ["devices"] }');
}
