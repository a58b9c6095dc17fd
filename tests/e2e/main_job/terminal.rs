//! What only a terminal sees: live progress, questions, and text that is made safe.

use std::ffi::CStr;
use std::fs::File;
use std::io::{Read, Write};
use std::os::fd::AsRawFd;
use std::os::unix::fs::OpenOptionsExt;

use super::{EMPTY, VALUES, VOLUME};
use crate::harness::{Outcome, Process, Site};

/// The controlling side, and the side that a program takes for its terminal.
#[allow(unsafe_code)]
pub(super) fn pseudo_terminal() -> (File, File) {
    let open = |path: &str| {
        File::options().read(true).write(true).custom_flags(libc::O_NOCTTY).open(path).unwrap()
    };
    let (controller, mut name) = (open("/dev/ptmx"), [0u8; 128]);
    let fd = controller.as_raw_fd();
    // SAFETY: `fd` stays open, and `name` is as long as is claimed.
    let status = unsafe {
        libc::grantpt(fd)
            | libc::unlockpt(fd)
            | libc::ptsname_r(fd, name.as_mut_ptr().cast(), name.len())
    };
    assert_eq!(status, 0);
    (controller, open(CStr::from_bytes_until_nul(&name).unwrap().to_str().unwrap()))
}

/// Runs a command on a terminal at which `typed` has been typed. The screen is the outcome's `stderr`.
pub(super) fn on_terminal(site: &Site, args: &str, typed: &str) -> Outcome {
    let (mut controller, terminal) = pseudo_terminal();
    controller.write_all(typed.as_bytes()).unwrap();
    let mut command = site.command(args);
    command.env("TERM", "xterm");
    Process::start_on_terminal(command, terminal, controller).wait()
}

#[test]
fn losing_a_volume_or_a_stack_takes_a_yes() {
    let site = Site::new();
    let (stack, before) = (site.stack("notes"), site.inventory());
    stack.create(VOLUME).ok();
    site.write("empty.yaml", EMPTY);
    let declined =
        on_terminal(&site, "stack update notes -t empty.yaml", "\n").fails("nothing was changed");
    assert!(declined.stderr.contains("This update destroys the data of disk. Go ahead?"));
    on_terminal(&site, "stack delete notes", "no\n").fails("nothing was changed");
    assert_eq!(stack.status(), "CREATE_COMPLETE");

    assert!(!on_terminal(&site, "stack update notes --existing", "").ok().stderr.contains("[y/N]"));
    let accepted = on_terminal(&site, "stack update notes -t empty.yaml", "y\n").ok();
    assert!(accepted.stderr.contains('✓'), "{}", accepted.stderr);
    assert_eq!(site.inventory(), before);
}

#[test]
fn a_question_is_asked_on_the_terminal_when_the_output_goes_elsewhere() {
    let site = Site::new();
    let stack = site.stack("notes");
    stack.create(VOLUME).ok();
    stack.run("snapshot create", "--name one").ok();
    site.write("empty.yaml", EMPTY);
    let before = site.inventory();
    let answer = |command: &str, typed: &str| {
        let (mut controller, terminal) = pseudo_terminal();
        controller.write_all(typed.as_bytes()).unwrap();
        let ended = site.command(format!("stack {command}")).stdin(terminal).output().unwrap();
        let mut screen = Vec::new();
        // A terminal that nobody has open ends with an error.
        let _ = controller.read_to_end(&mut screen);
        for shown in [screen, ended.stderr] {
            assert!(String::from_utf8_lossy(&shown).contains("[y/N]"), "{command}");
        }
        ended.status.code()
    };
    let commands = [
        "update notes -t empty.yaml",
        "delete notes",
        "abandon notes",
        "snapshot restore notes one",
        "snapshot delete notes one",
    ];
    for command in commands {
        assert_eq!(answer(command, "n\n"), Some(1), "{command}");
    }
    assert_eq!(site.inventory(), before);
    assert_eq!(answer("delete notes", "y\n"), Some(0));
    stack.run("show", "").fails("could not be found");
}

#[test]
fn with_no_terminal_a_loss_of_data_needs_the_flag() {
    let site = Site::new();
    let (stack, at_first) = (site.stack("notes"), site.inventory());
    site.write("part.yaml", VOLUME);
    site.write("empty.yaml", EMPTY);
    stack.create("heat_template_version: wallaby\nresources: {part: {type: part.yaml}}").ok();
    site.run("stack update notes --existing").ok();
    stack.run("snapshot create", "--name one").ok();
    let before = site.inventory();

    let mut update = site.command("stack update notes -t empty.yaml");
    let refused = Process::start_with_input(&mut update, "y\n").wait().fails("pass --yes");
    assert!(refused.stderr.contains("destroys the data of part.disk"), "{}", refused.stderr);
    assert_eq!(site.inventory(), before);

    site.run("stack snapshot restore notes one").ok();
    site.run("stack update notes -t empty.yaml --yes").ok();
    stack.update(VOLUME).ok();
    site.run("stack delete notes").ok();
    assert_eq!(site.inventory(), at_first);
}

#[test]
fn the_question_tells_a_certain_loss_from_a_possible_one() {
    const PAIR: &str = "
heat_template_version: wallaby
parameters:
  script: {type: string, default: one}
resources:
  db:
    type: OS::Nova::Server
    properties: {image: cirros, flavor: m1.tiny, user_data: {get_param: script}}
  web:
    type: OS::Nova::Server
    properties: {image: cirros, flavor: m1.tiny, user_data: {get_attr: [db, first_address]}}
";
    let site = Site::new();
    site.stack("s").create(PAIR).ok();
    on_terminal(&site, "stack update s --existing --parameter script=two", "\n")
        .fails("This update destroys the data of db, and may destroy the data of web. Go ahead?");
}

#[test]
fn control_characters_reach_a_pipe_and_never_a_terminal() {
    let site = Site::new();
    let (stack, hostile) = (site.stack("s"), "\u{1b}]0;title\u{7}");
    site.write(
        "t.yaml",
        VALUES.replace("first", "\"\\e]0;title\\a\"").replace("one", "\"\\e]0;title\\a\""),
    );
    let commands = [
        "stack create s -t t.yaml --dry-run",
        "stack create s -t t.yaml",
        "stack show s",
        "stack resource list s",
        "stack event list s --follow",
        "stack output show s word -f value",
        "stack template show s",
    ];
    for command in commands {
        let screen = on_terminal(&site, command, "").ok().stderr;
        assert!(screen.contains("0;title") && !screen.contains("\u{1b}]"), "{command}: {screen}");
    }
    assert_eq!(stack.run("output show", "word -f value").ok().stdout, format!("{hostile}\n"));
}
