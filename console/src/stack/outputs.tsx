// What a stack gives, and what it was given.
import type { JSX } from "preact";

import { api, call } from "../api/client";
import { useLoad } from "../api/load";
import type { StackDetail } from "../api/schema";
import { Facts, Table, Time } from "../ui/parts";
import { Empty, Shown } from "../ui/states";
import { Result, Value } from "../ui/value";
import type { Live } from "./live";

export function Outputs({ live: { path, epoch }, stack }: { live: Live; stack: StackDetail }): JSX.Element {
  const values = useLoad(
    path.id,
    (signal) => call(api.GET("/v1/{project}/stacks/{stack}/{id}/values", { params: { path }, signal })),
    epoch,
  );
  const reveal = async (name: string): Promise<unknown> =>
    (await call(api.GET("/v1/{project}/stacks/{stack}/{id}/outputs/{name}", { params: { path: { ...path, name } } })))
      .output.output_value;
  const parameters = Object.entries(stack.parameters).filter(([name]) => !/^(OS|AWS)::/.test(name));
  return (
    <>
      <h2>Outputs</h2>
      <Shown of={values}>
        {({ outputs }) =>
          outputs.length === 0 ? (
            <Empty title="It has no outputs" />
          ) : (
            <Table label="Outputs" columns={["Output", "Value", "Description"]}>
              {outputs.map((output) => (
                <tr key={output.name}>
                  <td class="name">{output.name}</td>
                  <td>
                    <Result of={output} reveal={() => reveal(output.name)} />
                  </td>
                  <td class="faint">{output.description}</td>
                </tr>
              ))}
            </Table>
          )
        }
      </Shown>
      <div class="pair">
        <section class="card">
          <h2>Parameters</h2>
          {parameters.length === 0 ? (
            <p class="faint">None.</p>
          ) : (
            <Facts of={parameters.map(([name, value]) => [name, <Value of={value} />])} />
          )}
        </section>
        <section class="card">
          <h2>Settings</h2>
          <Facts
            of={[
              ["Id", <code>{stack.id}</code>],
              [
                "Created",
                <>
                  <Time at={stack.creation_time} />, by {stack.stack_owner}
                </>,
              ],
              ["Tags", stack.tags?.join(", ")],
              ["Time-out", stack.timeout_mins && `${stack.timeout_mins} min`],
              ["On failure", stack.disable_rollback ? "It stays as it is" : "It is rolled back"],
            ]}
          />
        </section>
      </div>
    </>
  );
}
