//! The protocol, on standard input and output. Files are checked on a thread of their own, so that
//! no answer waits for that.

use std::collections::BTreeMap;
use std::error::Error;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, Sender, channel};

use lsp_server::{Connection, ErrorCode, Message, Notification, Request, Response};
use lsp_types::notification::{self as told, Notification as _};
use lsp_types::request::{self as asked, Request as _};
use lsp_types::{
    InitializeParams, MessageType, PublishDiagnosticsParams, ShowMessageParams,
    TextDocumentPositionParams, Url,
};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::diagnostics::{Checker, Report, report};
use crate::document::{Document, Section};
use crate::scope::Scope;
use crate::workspace::Workspace;
use crate::{completion, fixes, hover, navigation, outline, rename};

/// A check takes as much stack as one of the engine's threads has.
const STACK_BYTES: usize = 16 << 20;

/// The open files, each with the editor's name and number for it.
type Versions = BTreeMap<PathBuf, (Url, i32)>;

/// What is open now, and the file that has changed. Without one, any may have.
type News = (Workspace, Versions, Option<PathBuf>);

type Refusal = (ErrorCode, String);

struct Server<'a> {
    connection: &'a Connection,
    checker: &'a dyn Checker,
    workspace: Workspace,
    versions: Versions,
    has_snippets: bool,
    news: Sender<News>,
}

/// Serves one editor, until that says to stop or goes away.
pub fn serve(checker: &dyn Checker) -> Result<(), Box<dyn Error + Send + Sync>> {
    let (connection, threads) = Connection::stdio();
    let (id, opening) = connection.initialize_start()?;
    let info = json!({"name": "cresset", "version": env!("CARGO_PKG_VERSION")});
    connection
        .initialize_finish(id, json!({"capabilities": capabilities(), "serverInfo": info}))?;
    let opening: InitializeParams = serde_json::from_value(opening)?;
    std::thread::scope(|threads| {
        let (news, inbox) = channel();
        let thread = std::thread::Builder::new().stack_size(STACK_BYTES);
        thread.spawn_scoped(threads, || publish(&connection, checker, inbox))?;
        Server::new(&connection, checker, opening, news).run()
    })?;
    drop(connection);
    Ok(threads.join()?)
}

fn capabilities() -> Value {
    json!({
        "textDocumentSync": {"openClose": true, "change": 1, "save": true},
        "completionProvider": {"triggerCharacters": [" ", ":", "{", "[", "/"]},
        "hoverProvider": true,
        "definitionProvider": true,
        "referencesProvider": true,
        "renameProvider": {"prepareProvider": true},
        "documentSymbolProvider": true,
        "codeActionProvider": {"codeActionKinds": ["quickfix"]},
    })
}

/// Checks each open file that is new or has changed, or that has read one that has.
fn publish(connection: &Connection, checker: &dyn Checker, inbox: Receiver<News>) {
    let mut reports = BTreeMap::<PathBuf, (Url, Report)>::new();
    let send = |params| tell::<told::PublishDiagnostics>(connection, params);
    let mut stale = Vec::<PathBuf>::new();
    let mut now = None;
    loop {
        let first = if stale.is_empty() { inbox.recv().ok() } else { inbox.try_recv().ok() };
        if first.is_none() && stale.is_empty() {
            return;
        }
        for (workspace, versions, changed) in first.into_iter().chain(inbox.try_iter()) {
            let is_affected =
                |report: &Report| changed.as_ref().is_none_or(|it| report.read.contains(it));
            let affected = reports.iter().filter(|(_, (_, report))| is_affected(report));
            let affected =
                Vec::from_iter(affected.map(|(path, _)| path.clone()).chain(changed.clone()));
            stale.retain(|path| !affected.contains(path));
            stale.extend(affected);
            now = Some((workspace, versions));
        }
        // The last is the one that the user is typing in.
        let (Some(path), Some((workspace, versions))) = (stale.pop(), &now) else { continue };
        if let Some((document, (uri, version))) = workspace.open.get(&path).zip(versions.get(&path))
        {
            let mut report = report(workspace, document, checker);
            send(PublishDiagnosticsParams::new(
                uri.clone(),
                std::mem::take(&mut report.found),
                Some(*version),
            ));
            reports.insert(path, (uri.clone(), report));
        } else if let Some((uri, _)) = reports.remove(&path) {
            send(PublishDiagnosticsParams::new(uri, Vec::new(), None));
        }
    }
}

fn tell<N: told::Notification>(connection: &Connection, params: N::Params) {
    // The editor has gone if this fails, and the main loop is about to notice.
    let _ = connection.sender.send(Notification::new(N::METHOD.to_owned(), params).into());
}

fn parse<T: DeserializeOwned>(params: Value) -> Result<T, Refusal> {
    serde_json::from_value(params).map_err(|error| (ErrorCode::InvalidParams, error.to_string()))
}

/// A buffer that has never been saved is taken to lie in no folder.
fn path_of(uri: &Url) -> PathBuf {
    uri.to_file_path()
        .unwrap_or_else(|()| PathBuf::from("/dev/null").join(uri.path().replace('/', "-")))
}

impl<'a> Server<'a> {
    fn new(
        connection: &'a Connection,
        checker: &'a dyn Checker,
        opening: InitializeParams,
        news: Sender<News>,
    ) -> Self {
        #[allow(deprecated, reason = "editors that know one folder still send it")]
        let root = opening.root_uri.filter(|_| opening.workspace_folders.is_none());
        let folders = opening.workspace_folders.into_iter().flatten().map(|it| it.uri).chain(root);
        let folders = folders.filter_map(|uri| uri.to_file_path().ok()).collect();
        let workspace = Workspace {
            folders,
            environments: None,
            open: BTreeMap::new(),
            limits: checker.limits().clone(),
        };
        let of_items =
            opening.capabilities.text_document.and_then(|it| it.completion?.completion_item);
        let has_snippets = of_items.and_then(|it| it.snippet_support) == Some(true);
        let mut server =
            Self { connection, checker, workspace, versions: Versions::new(), has_snippets, news };
        server.configure(&opening.initialization_options.unwrap_or_default());
        server
    }

    fn configure(&mut self, settings: &Value) {
        let Some(names) = settings["environments"].as_array() else { return };
        let folder = self.workspace.folders.first().cloned().unwrap_or_default();
        let path = |name: &Value| crate::scope::sibling(&folder.join("-"), name.as_str()?);
        self.workspace.environments = Some(names.iter().filter_map(path).collect());
    }

    fn run(mut self) -> Result<(), Box<dyn Error + Send + Sync>> {
        for message in &self.connection.receiver {
            match message {
                Message::Request(request) if self.connection.handle_shutdown(&request)? => break,
                Message::Request(Request { id, method, params }) => {
                    let response = match self.answer(&method, params) {
                        Ok(result) => Response::new_ok(id, result),
                        Err((code, message)) => Response::new_err(id, code as i32, message),
                    };
                    self.connection.sender.send(response.into())?;
                }
                // A notification has no answer, not even for being malformed.
                Message::Notification(Notification { method, params }) => {
                    drop(self.take(&method, params))
                }
                Message::Response(_) => {}
            }
        }
        Ok(())
    }

    fn take(&mut self, method: &str, params: Value) -> Result<(), Refusal> {
        let changed = match method {
            told::DidOpenTextDocument::METHOD => {
                let opened = parse::<lsp_types::DidOpenTextDocumentParams>(params)?.text_document;
                Some(self.set_text(opened.uri, opened.version, &opened.text))
            }
            told::DidChangeTextDocument::METHOD => {
                let mut edit = parse::<lsp_types::DidChangeTextDocumentParams>(params)?;
                let Some(whole) = edit.content_changes.pop() else { return Ok(()) };
                Some(self.set_text(edit.text_document.uri, edit.text_document.version, &whole.text))
            }
            told::DidCloseTextDocument::METHOD => {
                let path = path_of(
                    &parse::<lsp_types::DidCloseTextDocumentParams>(params)?.text_document.uri,
                );
                self.workspace.open.remove(&path);
                self.versions.remove(&path);
                Some(path)
            }
            told::DidChangeConfiguration::METHOD => {
                self.configure(&params["settings"]["cresset"]);
                None
            }
            told::DidSaveTextDocument::METHOD | told::DidChangeWatchedFiles::METHOD => None,
            _ => return Ok(()),
        };
        let _ = self.news.send((self.workspace.clone(), self.versions.clone(), changed));
        Ok(())
    }

    fn set_text(&mut self, uri: Url, version: i32, text: &str) -> PathBuf {
        let path = path_of(&uri);
        let edited = self.workspace.open.get(&path).map(|old| {
            old.text.lines().zip(text.lines()).take_while(|(old, new)| old == new).count()
        });
        let document = Document::new(path.clone(), text, edited, &self.workspace.limits);
        self.workspace.open.insert(path.clone(), Arc::new(document));
        self.versions.insert(path.clone(), (uri, version));
        path
    }

    fn document(&self, uri: &Url) -> Result<Arc<Document>, Refusal> {
        let unread =
            || (ErrorCode::InvalidParams, format!("{uri} is not open, and cannot be read"));
        self.workspace.document(&path_of(uri)).ok_or_else(unread)
    }

    fn answer(&self, method: &str, params: Value) -> Result<Value, Refusal> {
        match method {
            asked::CodeActionRequest::METHOD => Ok(json!(fixes::actions(parse(params)?))),
            asked::DocumentSymbolRequest::METHOD => {
                let file = parse::<lsp_types::DocumentSymbolParams>(params)?.text_document;
                Ok(json!(outline::outline(self.document(&file.uri)?.as_ref())))
            }
            _ if params.get("position").is_some() => self.answer_at_cursor(method, params),
            _ => Err((ErrorCode::MethodNotFound, format!("{method} is not supported"))),
        }
    }

    fn answer_at_cursor(&self, method: &str, params: Value) -> Result<Value, Refusal> {
        let TextDocumentPositionParams { text_document, position } = parse(params.clone())?;
        let (document, types) = (self.document(&text_document.uri)?, self.checker.types());
        if method == asked::Completion::METHOD {
            let items = completion::complete(
                (&self.workspace, &types),
                &document,
                position,
                self.has_snippets,
            );
            return Ok(json!(items.unwrap_or_default()));
        }
        let (scope, offset) = (
            Scope::new(&self.workspace, &types, &document),
            document.tree().lines.offset(position),
        );
        Ok(match method {
            asked::HoverRequest::METHOD => json!(hover::hover(&scope, offset)),
            asked::GotoDefinition::METHOD => json!(navigation::definition(&scope, offset)),
            asked::References::METHOD => {
                json!(navigation::references(
                    &scope,
                    offset,
                    params["context"]["includeDeclaration"] == true
                ))
            }
            asked::PrepareRenameRequest::METHOD => {
                json!(navigation::symbol_at(&scope, offset).map(|(_, range)| range))
            }
            asked::Rename::METHOD => {
                self.rename(&scope, offset, params["newName"].as_str().unwrap_or_default())?
            }
            _ => return Err((ErrorCode::MethodNotFound, format!("{method} is not supported"))),
        })
    }

    fn rename(&self, scope: &Scope<'_>, offset: usize, name: &str) -> Result<Value, Refusal> {
        let refused = |message| (ErrorCode::RequestFailed, message);
        let nothing =
            || "Only a parameter, a resource, an output or a condition can be renamed.".to_owned();
        let (symbol, _) =
            navigation::symbol_at(scope, offset).ok_or_else(nothing).map_err(refused)?;
        let edit = rename::rename(scope, &symbol, name, self.checker).map_err(refused)?;
        if symbol.section == Section::Resource && symbol.name != name {
            let old = &symbol.name;
            let message = format!(
                "An update replaces a renamed resource, unless it is given --move {old}={name}."
            );
            tell::<told::ShowMessage>(
                self.connection,
                ShowMessageParams { typ: MessageType::WARNING, message },
            );
        }
        Ok(json!(edit))
    }
}
