//! A cloud's settings, as people have them for the `openstack` command.

use std::os::unix::process::CommandExt;
use std::process::Command;

use cresset_sim::DEMO;

use super::terminal::pseudo_terminal;
use super::{VALUES, VOLUME};
use crate::harness::{Process, Site};

/// A `clouds.yaml` with the cloud `work`, which is the simulator of `cloud`.
fn clouds(cloud: &Site) -> String {
    let (_, url) = cloud.credentials(&DEMO).into_iter().find(|it| it.0 == "OS_AUTH_URL").unwrap();
    format!(
        "clouds:
  work:
    auth:
      auth_url: {url}
      username: demo
      password: sim-password
      project_name: demo  # café
cache:
  expiration_time: 60
"
    )
}

fn utf16(text: &str) -> Vec<u8> {
    format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect()
}

#[test]
fn clouds_yaml_is_read_however_it_was_saved() {
    let (cloud, site) = (Site::new(), Site::without_credentials());
    let plain = clouds(&cloud);
    site.write("t.yaml", VALUES);
    site.write("clouds.yaml", &plain);
    site.run("--os-cloud work stack create s -t t.yaml").ok();
    let forms = [
        format!("\u{feff}{plain}").replace('\n', "\r\n").into(),
        utf16(&plain),
        plain.replace("username:", "username: earlier\n      username:").into(),
        plain.replace("  work:", "  work: {}\n  work:\n    verify: ca.pem").into(),
    ];
    for form in forms {
        site.write("clouds.yaml", form);
        assert_eq!(
            site.run("--os-cloud work stack list -f value -c stack_name").ok().stdout,
            "s\n"
        );
    }
    let mistakes: [(Vec<u8>, _); 3] = [
        (plain.replace("    auth:", "\tauth:").into(), "not tabs"),
        (plain.replace("username: ", "username:\u{a0}").into(), "no-break space"),
        (plain.chars().map(|c| c as u8).collect(), "line 7 is not valid UTF-8"),
    ];
    for (form, cause) in mistakes {
        site.write("clouds.yaml", form);
        assert!(site.run("--os-cloud work stack list").fails(cause).stderr.contains("clouds.yaml"));
    }
}

#[test]
fn a_variable_beside_a_named_cloud_chooses_the_project() {
    let (cloud, site) = (Site::new(), Site::without_credentials());
    let before = cloud.inventory();
    site.write("t.yaml", VOLUME);
    site.write("clouds.yaml", clouds(&cloud));
    let create = |project| {
        site.run_with(
            &[("OS_CLOUD", "work"), ("OS_PROJECT_NAME", project)],
            "stack create s -t t.yaml",
        )
    };
    // The user has no role in that project.
    create("alt").exits(1);
    assert_eq!(cloud.inventory(), before);
    site.write("clouds.yaml", clouds(&cloud).replace("project_name: demo", "project_name: alt"));
    create("demo").ok();
    assert_eq!(cloud.inventory().added_since(&before), ["volumes"]);
}

#[test]
fn a_person_is_asked_for_a_password_that_the_file_lacks() {
    let (cloud, site) = (Site::new(), Site::without_credentials());
    site.write("clouds.yaml", clouds(&cloud).replace("password: sim-password", ""));
    site.run("--os-cloud work stack list").fails("OS_PASSWORD");

    let (controller, terminal) = pseudo_terminal();
    let mut keyboard = controller.try_clone().unwrap();
    let mut command = site.command("--os-cloud work stack list");
    control_terminal(&mut command);
    let mut process = Process::start_on_terminal(command, terminal, controller);
    process.until_printed("Password:");
    std::io::Write::write_all(&mut keyboard, b"sim-password\n").unwrap();
    process.wait().ok();
}

/// Makes the command's standard input its `/dev/tty`.
#[allow(unsafe_code)]
fn control_terminal(command: &mut Command) {
    // SAFETY: both calls are safe between a fork and an exec, and neither takes a pointer.
    unsafe {
        command.pre_exec(|| match libc::setsid() < 0 || libc::ioctl(0, libc::TIOCSCTTY, 0) < 0 {
            true => Err(std::io::Error::last_os_error()),
            false => Ok(()),
        });
    }
}

#[test]
fn what_powershell_has_redirected_is_read_back() {
    let site = Site::new();
    let stack = site.stack("s");
    site.write("home/config.toml", utf16("[engine.limits]\nmax_resources = 1"));
    stack.create(VALUES).fails("max_resources");
    site.configure("");
    site.write("home/policy.toml", utf16("# Nothing is forbidden."));
    stack.create(VOLUME).ok();
    let id = stack.physical_id("disk");
    site.write("s.json", utf16(&stack.run("abandon", "").ok().stdout));
    stack.run("adopt", "--adopt-file s.json").ok();
    assert_eq!(stack.physical_id("disk"), id);
}

#[test]
fn a_cause_that_is_hard_to_see_is_named_in_any_file() {
    let cases = [
        ("home/config.toml", "[engine]\nlimits =\u{a0}{}", "stack list", "no-break space"),
        ("home/policy.toml", "\n\u{a0}\n", "stack list", "no-break space"),
        ("f.yaml", "cases:\n\t- a", "plugin test p.wasm --fixture f.yaml", "holds a tab"),
        ("d.json", "{\n  // why\n}", "stack resource signal s r --data-file d.json", "comment"),
    ];
    for (name, text, command, cause) in cases {
        let site = Site::new();
        site.write(name, text);
        site.run(command).fails(cause);
    }
}
