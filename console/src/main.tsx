import { render } from "preact";

import { App } from "./app";
import { restoreSession } from "./api/session";
import "./styles/base.css";
import "./styles/shell.css";
import "./styles/parts.css";
import "./styles/stack.css";
import "./styles/change.css";

void restoreSession().then(() => render(<App />, document.body));
