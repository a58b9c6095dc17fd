//! Several commands at once on one home.

use rustix::process::Signal;

use super::{VALUES, VOLUME, hold, release};
use crate::harness::{Process, Site, Stack};

#[track_caller]
fn assert_made_once(stack: &Stack<'_>) {
    let (name, events) = (&stack.name, stack.events());
    for event in [
        format!("{name} CREATE_IN_PROGRESS"),
        format!("{name} CREATE_COMPLETE"),
        "second CREATE_COMPLETE".into(),
    ] {
        assert_eq!(
            events.iter().filter(|other| **other == event).count(),
            1,
            "{event} in {events:?}"
        );
    }
}

#[test]
fn many_commands_started_together_all_succeed() {
    let site = Site::simulated();
    site.write("t.yaml", VOLUME);
    let creates = Vec::from_iter(
        (0..6).map(|number| site.start(format!("stack create s{number} -t t.yaml"))),
    );
    let lists = [(); 3].map(|()| site.start("stack list"));
    creates.into_iter().chain(lists).for_each(|command| drop(command.wait().ok()));
    assert_eq!(
        site.run("stack list -f value -c stack_status").ok().stdout,
        "CREATE_COMPLETE\n".repeat(6)
    );
    let sim = cresset_sim::Sim::open(site.home().join("sim")).unwrap();
    assert_eq!(sim.inventory().unwrap().count("volumes"), 6);
}

#[test]
fn of_two_creates_with_one_name_one_is_refused() {
    let site = Site::new();
    site.write("t.yaml", VALUES);
    let mut outcomes = [(); 2].map(|()| site.start("stack create s -t t.yaml")).map(Process::wait);
    outcomes.sort_by_key(|outcome| outcome.status);
    let [winner, loser] = outcomes;
    winner.ok();
    loser.fails("already exists");
}

#[test]
fn a_command_takes_over_when_the_holder_ends_or_is_killed() {
    for is_killed in [false, true] {
        let site = Site::simulated();
        let (first, second) = (site.stack("a"), site.stack("b"));
        let (holder, guest) = (hold(&first), hold(&second));
        if is_killed {
            holder.kill();
        } else {
            release(&first);
            holder.wait().ok();
        }
        release(&second);
        guest.wait().ok();
        assert_made_once(&second);
        assert_eq!(
            first.status(),
            if is_killed { "CREATE_IN_PROGRESS" } else { "CREATE_COMPLETE" }
        );
    }
}

#[test]
fn work_goes_on_in_the_holder_after_its_command_is_killed() {
    let site = Site::simulated();
    let (first, second) = (site.stack("a"), site.stack("b"));
    let _holder = hold(&first);
    let mut guest = second.start_with("create", VOLUME, "--pre-create disk");
    guest.until_printed("paused until Hook");
    guest.kill();
    second.run("hook clear", "disk").ok();
    assert!(second.run("event list", "--follow").ok().stdout.contains("[b]: CREATE_COMPLETE"));
}

#[test]
fn an_interrupted_command_says_how_to_carry_on() {
    let site = Site::new();
    let stack = site.stack("s");
    let create = hold(&stack);
    create.signal(Signal::INT);
    assert!(create.wait().exits(130).stderr.ends_with("To carry on: cresset stack wait s\n"));
    release(&stack);
    stack.run("wait", "").ok();
    assert_made_once(&stack);
}

#[test]
fn a_home_with_a_long_path_can_be_shared() {
    let site = Site::new();
    site.configure(&format!("[store]\npath = '{}'", "deep/".repeat(40)));
    let stack = site.stack("s");
    let create = hold(&stack);
    release(&stack);
    create.wait().ok();
}

#[test]
fn local_commands_work_beside_a_server_and_a_second_server_is_refused() {
    let site = Site::new();
    let server = site.serve();
    site.stack("s").create(VALUES).ok();
    assert_eq!(
        server.client(&cresset_sim::DEMO).get("/stacks").ok()["stacks"][0]["stack_name"],
        "s"
    );
    site.run("serve --listen 127.0.0.1:0").fails("another server");
}
