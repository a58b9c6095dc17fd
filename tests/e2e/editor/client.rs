//! An editor's side of the Language Server Protocol.

use std::collections::HashMap;
use std::io::{BufRead as _, BufReader, Read as _, Write as _};
use std::process::{Child, ChildStdout, Stdio};

use serde_json::{Value, json};

use crate::harness::Site;

/// Marks the cursor in a text.
pub const CURSOR: char = '§';

pub struct Editor<'a> {
    site: &'a Site,
    server: Child,
    answers: BufReader<ChildStdout>,
    /// The last id of a request or version of a file.
    count: i64,
    texts: HashMap<String, String>,
    /// The notifications that have not been asked for.
    pub told: Vec<Value>,
}

impl<'a> Editor<'a> {
    pub fn start(site: &'a Site, options: Value) -> Self {
        let mut command = site.command("lsp --stdio");
        let mut server = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::inherit())
            .spawn()
            .unwrap();
        let answers = BufReader::new(server.stdout.take().unwrap());
        let mut editor =
            Self { site, server, answers, count: 0, texts: HashMap::new(), told: Vec::new() };
        let folder = json!({"uri": editor.uri(""), "name": "site"});
        editor.ask("initialize", json!({"capabilities": {}, "workspaceFolders": [folder], "initializationOptions": options}));
        editor.tell("initialized", json!({}));
        editor
    }

    pub fn uri(&self, name: &str) -> String {
        url::Url::from_file_path(self.site.path(name)).unwrap().into()
    }

    fn send(&mut self, mut message: Value) {
        message["jsonrpc"] = "2.0".into();
        let text = message.to_string();
        write!(self.server.stdin.as_mut().unwrap(), "Content-Length: {}\r\n\r\n{text}", text.len())
            .unwrap();
    }

    fn receive(&mut self) -> Value {
        let mut head = String::new();
        while !head.ends_with("\r\n\r\n") {
            assert_ne!(self.answers.read_line(&mut head).unwrap(), 0, "the server has ended");
        }
        let mut body =
            vec![0; head.trim().strip_prefix("Content-Length: ").unwrap().parse().unwrap()];
        self.answers.read_exact(&mut body).unwrap();
        serde_json::from_slice(&body).unwrap()
    }

    pub fn tell(&mut self, method: &str, params: Value) {
        self.send(json!({"method": method, "params": params}));
    }

    /// The result, or the message of an error.
    pub fn ask(&mut self, method: &str, params: Value) -> Value {
        self.count += 1;
        self.send(json!({"id": self.count, "method": method, "params": params}));
        loop {
            let mut message = self.receive();
            match message.get("id") {
                Some(_) if message.get("error").is_some() => {
                    return message["error"]["message"].take();
                }
                Some(_) => return message["result"].take(),
                None => self.told.push(message),
            }
        }
    }

    /// Opens a file with a text, or changes it.
    pub fn edit(&mut self, name: &str, text: &str) {
        self.count += 1;
        let mut file = json!({"uri": self.uri(name), "version": self.count});
        if self.texts.insert(name.to_owned(), text.to_owned()).is_some() {
            return self.tell(
                "textDocument/didChange",
                json!({"textDocument": file, "contentChanges": [{"text": text}]}),
            );
        }
        (file["languageId"], file["text"]) = ("yaml".into(), text.into());
        self.tell("textDocument/didOpen", json!({"textDocument": file}));
    }

    /// Waits for diagnostics of a file that pass a test.
    pub fn until_told(&mut self, name: &str, test: impl Fn(&Value) -> bool) -> Vec<Value> {
        loop {
            let mut params = self.receive()["params"].take();
            if params["uri"] == self.uri(name) && test(&params) {
                return serde_json::from_value(params["diagnostics"].take()).unwrap();
            }
        }
    }

    pub fn diagnostics(&mut self, name: &str, text: &str) -> Vec<Value> {
        self.edit(name, text);
        let version = self.count;
        self.until_told(name, |params| params["version"] == version)
    }

    /// Gives a file a text, and asks about the place of the [`CURSOR`] in it.
    pub fn at(&mut self, method: &str, (name, text): (&str, &str), mut params: Value) -> Value {
        let before = text.split_once(CURSOR).unwrap().0;
        let character = before.rsplit('\n').next().unwrap().encode_utf16().count();
        self.edit(name, &text.replace(CURSOR, ""));
        params["textDocument"] = json!({"uri": self.uri(name)});
        params["position"] = json!({"line": before.matches('\n').count(), "character": character});
        self.ask(&format!("textDocument/{method}"), params)
    }

    /// A file's text after some edits.
    pub fn applied(&self, name: &str, edits: &Value) -> String {
        let text = self.texts.get(name).cloned();
        let text = text.unwrap_or_else(|| std::fs::read_to_string(self.site.path(name)).unwrap());
        let mut lines =
            Vec::from_iter(text.split('\n').map(|line| Vec::from_iter(line.encode_utf16())));
        for edit in edits.as_array().into_iter().flatten().rev() {
            let [line, start, end] = ["/start/line", "/start/character", "/end/character"]
                .map(|part| edit["range"].pointer(part).unwrap().as_u64().unwrap() as usize);
            lines[line].splice(start..end, edit["newText"].as_str().unwrap().encode_utf16());
        }
        Vec::from_iter(lines.iter().map(|line| String::from_utf16(line).unwrap())).join("\n")
    }

    pub fn stop(mut self) {
        self.ask("shutdown", Value::Null);
        self.tell("exit", Value::Null);
        assert!(self.server.wait().unwrap().success());
    }
}

impl Drop for Editor<'_> {
    fn drop(&mut self) {
        let _ = (self.server.kill(), self.server.wait());
    }
}
