// The frame around every screen, and which screen an address means.
import type { JSX } from "preact";
import { useEffect, useErrorBoundary, useRef, useState } from "preact/hooks";

import { ApiError, OWN, api, call, isAway } from "./api/client";
import { IdentityContext, useRights } from "./api/identity";
import { useAction, useLoad } from "./api/load";
import type { Identity } from "./api/schema";
import { type Session, session, signOut } from "./api/session";
import { Create } from "./change/editing";
import { Audit } from "./operate/audit";
import { PluginPage, PluginReview, Plugins } from "./operate/plugins";
import { Quotas } from "./operate/quotas";
import { go, href, useRoute } from "./router";
import { SignIn, signIn } from "./sign-in";
import { StackPage } from "./stack/page";
import { Stacks } from "./stacks";
import { useStore } from "./store";
import { TypePage, Types } from "./types";
import { Icon, type IconName } from "./ui/icon";
import { PageHead } from "./ui/parts";
import { Empty, Failed, Problem, Shown } from "./ui/states";

const THEME_KEY = "cresset.theme";

export function App(): JSX.Element {
  const now = useStore(session);
  const projectId = useRef<string | undefined>(undefined);
  const [theme, setTheme] = useState(localStorage.getItem(THEME_KEY) ?? "system");
  useEffect(() => {
    document.documentElement.dataset.theme = theme;
    localStorage.setItem(THEME_KEY, theme);
  }, [theme]);
  const identity = useLoad(
    String(Boolean(now)),
    async (signal) => {
      try {
        return await call(api.GET("/v1/{project}/identity", { params: { path: OWN }, signal }));
      } catch (error) {
        // With no token, the refusal tells which kind of host this is.
        if (!now && error instanceof ApiError && error.status === 401) return error.type;
        throw error;
      }
    },
    now?.token,
  );
  const known = typeof identity.data === "object" ? identity.data : undefined;
  projectId.current = known?.project_id ?? projectId.current;

  if (!now) return <Shown of={identity}>{(kind) => <SignIn ended={null} isLocal={kind === "LocalConsole"} />}</Shown>;
  // The screen stays while a session is renewed, so that what was typed is not lost.
  return (
    <>
      {now.hasExpired && <SignIn ended={now} projectId={projectId.current} isLocal={now.isLocal} />}
      <div class="shell" hidden={now.hasExpired}>
        <IdentityContext.Provider value={known ?? null}>
          <Side session={now} theme={theme} setTheme={setTheme} />
          <main id="main" tabIndex={-1}>
            <Away />
            <Shown of={identity}>{() => known && <Screen key={`${known.user_name} ${known.project_id}`} />}</Shown>
          </main>
        </IdentityContext.Provider>
      </div>
    </>
  );
}

function Away(): JSX.Element {
  return (
    <div role="status">
      {useStore(isAway) && (
        <p class="away">
          <Icon name="busy" /> The server does not answer. This page will carry on when it does.
        </p>
      )}
    </div>
  );
}

function Side({
  session,
  theme,
  setTheme,
}: {
  session: Session;
  theme: string;
  setTheme: (theme: string) => void;
}): JSX.Element {
  const [{ identity, isAdmin }, [section = "stacks"]] = [useRights(), useRoute().parts];
  const sections: [IconName, string][] = [
    ["stacks", "Stacks"],
    ["types", "Types"],
    ["plugins", "Plugins"],
    ["quotas", "Quotas"],
  ];
  if (isAdmin) sections.push(["audit", "Audit log"]);
  return (
    <header class="side">
      <button class="skip" onClick={() => document.getElementById("main")?.focus()}>
        Skip to the content
      </button>
      <a class="brand" href="#/stacks">
        <img src="icon.svg" alt="" /> Cresset
      </a>
      <nav aria-label="Main">
        {sections.map(([name, label]) => (
          <a key={name} href={href([name])} aria-current={name === section && "page"}>
            <Icon name={name} /> {label}
          </a>
        ))}
      </nav>
      <div class="account">
        {identity && <Account identity={identity} session={session} />}
        <select aria-label="Theme" value={theme} onChange={(event) => setTheme(event.currentTarget.value)}>
          <option value="system">System theme</option>
          <option value="light">Light</option>
          <option value="dark">Dark</option>
        </select>
        {!session.isLocal && <button onClick={signOut}>Sign out</button>}
      </div>
    </header>
  );
}

function Account({ identity, session: { token, projects } }: { identity: Identity; session: Session }): JSX.Element {
  const action = useAction();
  const change = (id: string): void =>
    action.run(() => signIn({ method: "token", token }, id).then(() => go("#/stacks")));
  return (
    <>
      <p>
        <strong>{identity.user_name}</strong>
        <span class="faint">
          {identity.is_local ? "local state" : identity.role} · {identity.project_name}
        </span>
      </p>
      {projects.length > 1 && (
        <select
          aria-label="Project"
          value={identity.project_id}
          onChange={(event) => change(event.currentTarget.value)}
        >
          {projects.map(({ id, name }) => (
            <option key={id} value={id}>
              {name}
            </option>
          ))}
        </select>
      )}
      <Problem error={action.error} title="The project is not changed" />
    </>
  );
}

function Screen(): JSX.Element {
  const { parts } = useRoute();
  const [section = "stacks", first, second] = parts;
  const [crash, forget] = useErrorBoundary();
  const [page, isFirst] = [parts.slice(0, 3).join("/"), useRef(true)];
  useEffect(() => {
    // A new screen is read from its top, as a new page would be.
    if (!isFirst.current) document.getElementById("main")?.focus();
    isFirst.current = false;
  }, [page, isFirst]);

  if (crash) return <Failed error={new ApiError(`The console has failed: ${String(crash)}`, -1)} retry={forget} />;
  if (section === "stacks" && first && second)
    return <StackPage key={page} path={{ ...OWN, stack: first, id: second }} />;
  if (section === "stacks" && !first) return <Stacks />;
  if (section === "stacks" && first === "new") return <Create />;
  if (section === "types") return first ? <TypePage key={page} name={first} /> : <Types />;
  if (section === "plugins" && first === "review" && !second) return <PluginReview />;
  if (section === "plugins")
    return first && second ? <PluginPage key={page} name={first} digest={second} /> : <Plugins />;
  if (section === "quotas") return <Quotas />;
  if (section === "audit") return <Audit />;
  return (
    <>
      <PageHead title="No such page" />
      <Empty title="The console has nothing at this address">
        <a href="#/stacks">Go to the stacks</a>
      </Empty>
    </>
  );
}
