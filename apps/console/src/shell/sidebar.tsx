import type { Status } from "@ferrymq/admin/api";
import { LogOut, Menu } from "lucide-preact";
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { call } from "../api/client.ts";
import { session } from "../api/session.ts";
import { Button } from "../components/button.tsx";
import { Clipped } from "../components/cells.tsx";
import { linkTo, place } from "../location.ts";
import { RoleBadge } from "../pages/broker.tsx";
import logo from "./logo.svg";
import { MENU } from "./pages.ts";
import { ThemeChoice } from "./theme.tsx";

/** On a narrow screen it is a bar at the top, whose menu folds out. */
export function Sidebar({ status }: { status: Status | undefined }): VNode {
  const [isOpen, setOpen] = useState(false);
  const current = place.value.page;
  return (
    <aside class={isOpen ? "sidebar open" : "sidebar"}>
      <div class="brand">
        <img src={logo} alt="" width={32} height={32} />
        <div>
          <strong>FerryMQ</strong>
          {status && <Clipped text={status.brokerName} />}
        </div>
        {status && <RoleBadge status={status} />}
        <button
          type="button"
          class="button quiet icon-only menu"
          aria-label="Menu"
          aria-expanded={isOpen}
          onClick={() => setOpen(!isOpen)}
        >
          <Menu size={18} aria-hidden />
        </button>
      </div>
      <nav aria-label="Pages">
        {MENU.map(({ title, entries }) => (
          <div key={title}>
            {title && <p>{title}</p>}
            {entries.map(({ page, title, icon: Icon }) => (
              <a
                key={page}
                href={linkTo(page)}
                aria-current={page === current || page === `${current}s` ? "page" : undefined}
                onClick={() => setOpen(false)}
              >
                <Icon size={16} aria-hidden />
                {title}
              </a>
            ))}
          </div>
        ))}
      </nav>
      <footer>
        {session.value?.loginRequired && (
          <div class="account">
            <div>
              <Clipped text={session.value.user} />
              <small>{session.value.role === "admin" ? "Administrator" : "Viewer: read only"}</small>
            </div>
            <Button icon={LogOut} label="Log out" look="quiet" onClick={logOut} />
          </div>
        )}
        <ThemeChoice />
      </footer>
    </aside>
  );
}

async function logOut(): Promise<void> {
  const unconfirmed = "The broker did not confirm it, so close the browser to be sure";
  const ended = await call("logOut", {}).then(
    () => undefined,
    () => unconfirmed,
  );
  session.value = { loginRequired: true, ended };
}
