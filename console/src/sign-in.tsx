import type { JSX } from "preact";
import { useState } from "preact/hooks";

import { api, call } from "./api/client";
import { useAction } from "./api/load";
import type { GivenProof } from "./api/schema";
import { type Session, session } from "./api/session";
import { useTitle } from "./router";
import { Callout, Problem } from "./ui/states";

type Method = GivenProof["method"];

export async function signIn(proof: GivenProof, projectId?: string): Promise<void> {
  const { token, projects } = await call(api.POST("/sign_in", { body: { proof, project_id: projectId } }));
  session.set({ token, projects, isLocal: false });
}

function proofOf(method: Method, form: FormData): GivenProof {
  const field = (name: string): string => String(form.get(name) ?? "");
  if (method === "token") return { method, token: field("token").trim() };
  if (method === "application_credential") return { method, id: field("id").trim(), secret: field("secret") };
  return {
    method,
    user: field("user").trim(),
    domain: field("domain").trim(),
    password: field("password"),
    passcode: field("passcode") || undefined,
  };
}

function Field({
  label,
  name,
  fill,
  isSecret,
  initial,
}: {
  label: string;
  name: string;
  fill: string;
  isSecret?: boolean;
  initial?: string;
}): JSX.Element {
  const common = { name, required: true, autocomplete: fill, defaultValue: initial };
  return (
    <label class="field">
      {label}
      {isSecret ? <input type="password" {...common} /> : <input type="text" autocapitalize="none" {...common} />}
    </label>
  );
}

/** `projectId` is the project to return to, after a session that has ended. */
function Form({ projectId }: { projectId?: string }): JSX.Element {
  const [method, setMethod] = useState<Method>("password");
  const [needsCode, setNeedsCode] = useState(false);
  const action = useAction();
  if (action.error?.type === "PasscodeNeeded" && !needsCode) setNeedsCode(true);
  const submit = (event: Event): void => {
    event.preventDefault();
    const proof = proofOf(method, new FormData(event.currentTarget as HTMLFormElement));
    action.run(async () => {
      await signIn(proof);
      const { token = "", projects = [] } = session.value ?? {};
      const mayReturn = projects.length > 1 && projects.some(({ id }) => id === projectId);
      if (mayReturn) await signIn({ method: "token", token }, projectId);
    });
  };
  return (
    <form onSubmit={submit}>
      <label class="field">
        Sign in with
        <select value={method} onChange={(event) => setMethod(event.currentTarget.value as Method)}>
          <option value="password">A password</option>
          <option value="application_credential">An application credential</option>
          <option value="token">A token</option>
        </select>
      </label>
      {method === "password" && (
        <>
          <Field label="User" name="user" fill="username" />
          <Field label="Password" name="password" fill="current-password" isSecret />
          <Field label="Domain" name="domain" fill="off" initial="Default" />
          {needsCode && <Field label="One-time code" name="passcode" fill="one-time-code" />}
        </>
      )}
      {method === "application_credential" && (
        <>
          <Field label="ID" name="id" fill="off" />
          <Field label="Secret" name="secret" fill="off" isSecret />
        </>
      )}
      {method === "token" && <Field label="Token" name="token" fill="off" isSecret />}
      <Problem error={action.error} title="You are not signed in" />
      <button class="primary" disabled={action.isBusy}>
        Sign in
      </button>
    </form>
  );
}

/** The local console has no Keystone to sign in to. */
export function SignIn({
  ended,
  projectId,
  isLocal,
}: {
  ended: Session | null;
  projectId?: string;
  isLocal: boolean;
}): JSX.Element {
  useTitle("Sign in");
  return (
    <main class="sign-in">
      <div class="card">
        <h1 class="brand">
          <img src="icon.svg" alt="" /> Cresset
        </h1>
        {ended && <Callout tone="warn" title="Your session has ended" />}
        {isLocal ? (
          <p>
            Open the address that <code>cresset console</code> printed. It is a new one at each start.
          </p>
        ) : (
          <Form projectId={projectId} />
        )}
      </div>
    </main>
  );
}
