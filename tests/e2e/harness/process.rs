//! Runs the built binary.

use std::fs::File;
use std::io::{Read, Write};
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, Mutex};
use std::thread::JoinHandle;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;

use super::wait_for;

/// A command's arguments: a list, or one string that is split at spaces.
pub trait Args {
    fn words(self) -> Vec<String>;
}

impl Args for &str {
    fn words(self) -> Vec<String> {
        self.split_whitespace().map(str::to_owned).collect()
    }
}

impl Args for String {
    fn words(self) -> Vec<String> {
        self.as_str().words()
    }
}

impl Args for &String {
    fn words(self) -> Vec<String> {
        self.as_str().words()
    }
}

impl<S: AsRef<str>> Args for &[S] {
    fn words(self) -> Vec<String> {
        self.iter().map(|word| word.as_ref().to_owned()).collect()
    }
}

impl<S: AsRef<str>, const N: usize> Args for [S; N] {
    fn words(self) -> Vec<String> {
        self.as_slice().words()
    }
}

impl<S: AsRef<str>> Args for Vec<S> {
    fn words(self) -> Vec<String> {
        self.as_slice().words()
    }
}

/// How a command ended.
#[must_use = "check it, with `ok` or `fails`"]
pub struct Outcome {
    /// None if a signal ended it.
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
    command: String,
}

/// The output of a command that ended as expected.
pub struct Checked {
    pub stdout: String,
    pub stderr: String,
}

impl Outcome {
    /// Asserts the exit status.
    #[track_caller]
    pub fn exits(self, status: i32) -> Checked {
        assert_eq!(self.status, Some(status), "{self:?}");
        Checked { stdout: self.stdout, stderr: self.stderr }
    }

    /// Asserts success.
    #[track_caller]
    pub fn ok(self) -> Checked {
        self.exits(0)
    }

    /// Asserts exit status 1, with `message` somewhere on standard error.
    #[track_caller]
    pub fn fails(self, message: &str) -> Checked {
        assert!(self.stderr.contains(message), "expected {message:?} from {self:?}");
        self.exits(1)
    }

    /// Asserts success, and parses standard output.
    #[track_caller]
    pub fn json(self) -> Value {
        self.ok().json()
    }
}

impl Checked {
    #[track_caller]
    pub fn json(&self) -> Value {
        match serde_json::from_str(&self.stdout) {
            Ok(value) => value,
            Err(error) => panic!("not JSON ({error}): {}", self.stdout),
        }
    }
}

impl std::fmt::Debug for Outcome {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self { status, stdout, stderr, command } = self;
        write!(f, "cresset {command}\nstatus: {status:?}\n--- stdout\n{stdout}--- stderr\n{stderr}")
    }
}

/// Collects a stream as it is written.
struct Tap {
    bytes: Arc<Mutex<Vec<u8>>>,
    reader: Option<JoinHandle<()>>,
}

impl Tap {
    fn new(mut stream: impl Read + Send + 'static) -> Self {
        let bytes = Arc::<Mutex<Vec<u8>>>::default();
        let collected = bytes.clone();
        let reader = std::thread::spawn(move || {
            let mut buffer = [0; 8192];
            while let Ok(count @ 1..) = stream.read(&mut buffer) {
                collected.lock().unwrap().extend_from_slice(&buffer[..count]);
            }
        });
        Self { bytes, reader: Some(reader) }
    }

    fn so_far(&self) -> String {
        String::from_utf8_lossy(&self.bytes.lock().unwrap()).into_owned()
    }

    fn all(&mut self) -> String {
        if let Some(reader) = self.reader.take() {
            reader.join().unwrap();
        }
        self.so_far()
    }
}

/// A running command. Dropping it kills and reaps it.
pub struct Process {
    child: Child,
    command: String,
    stdout: Tap,
    stderr: Tap,
}

fn words_of(command: &Command) -> String {
    Vec::from_iter(command.get_args().map(|word| word.to_string_lossy())).join(" ")
}

impl Process {
    /// Starts a command from [`Site::command`](super::Site::command), with nothing on its standard input.
    pub fn start(command: &mut Command) -> Self {
        Self::start_with_input(command, "")
    }

    pub fn start_with_input(command: &mut Command, input: &str) -> Self {
        let mut child = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        let (stdout, stderr) =
            (Tap::new(child.stdout.take().unwrap()), Tap::new(child.stderr.take().unwrap()));
        // The command may end without reading it.
        let _ = child.stdin.take().unwrap().write_all(input.as_bytes());
        Self { child, command: words_of(command), stdout, stderr }
    }

    /// Starts a command with all three streams on a terminal. What that shows counts as standard error.
    pub fn start_on_terminal(mut command: Command, terminal: File, controller: File) -> Self {
        let stream = || terminal.try_clone().unwrap();
        let child = command.stdin(stream()).stdout(stream()).stderr(stream()).spawn().unwrap();
        Self {
            child,
            command: words_of(&command),
            stdout: Tap::new(std::io::empty()),
            stderr: Tap::new(controller),
        }
    }

    /// All that it has printed so far, on both streams.
    pub fn printed(&self) -> String {
        self.stdout.so_far() + &self.stderr.so_far()
    }

    /// Waits until `condition` holds, and fails if the process ends first.
    #[track_caller]
    pub fn until(&mut self, what: &str, mut condition: impl FnMut(&Self) -> bool) {
        let met = wait_for(what, || {
            let ended = self.child.try_wait().unwrap().is_some();
            let ended = ended.then(|| (self.stdout.all(), self.stderr.all())).is_some();
            Some(condition(self)).filter(|met| *met || ended)
        });
        assert!(met, "the command ended before {what}: {:?}", self.finish());
    }

    /// Waits until it has printed `text`.
    #[track_caller]
    pub fn until_printed(&mut self, text: &str) {
        self.until(&format!("{text:?} was printed"), |process| process.printed().contains(text));
    }

    pub fn pid(&self) -> Pid {
        Pid::from_child(&self.child)
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(self.pid(), signal).unwrap();
    }

    /// Ends it with SIGKILL.
    pub fn kill(self) {
        drop(self);
    }

    /// Waits for it to end.
    #[track_caller]
    pub fn wait(mut self) -> Outcome {
        self.finish()
    }

    #[track_caller]
    fn finish(&mut self) -> Outcome {
        let command = self.command.clone();
        let status =
            wait_for(&format!("the end of `cresset {command}`"), || self.child.try_wait().unwrap())
                .code();
        Outcome { status, stdout: self.stdout.all(), stderr: self.stderr.all(), command }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        if self.child.try_wait().is_ok_and(|status| status.is_none()) && std::thread::panicking() {
            eprintln!(
                "`cresset {}` was still running, and had printed:\n{}",
                self.command,
                self.printed()
            );
        }
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
