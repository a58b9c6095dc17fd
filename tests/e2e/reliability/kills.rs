//! SIGKILL at random moments of creates, updates and deletes. `tests/openstack/kills` runs it on
//! the lab.

use std::io::{BufRead, BufReader};
use std::process::Stdio;
use std::time::Duration;

use rand::rngs::StdRng;
use rand::{Rng, SeedableRng};

use super::gateway::Gateway;
use super::setting;
use crate::harness::{Site, Stack};

/// The second stage replaces the server, which hands over its port and volume, and adds one more
/// port, address and volume.
const TEMPLATE: &str = "
heat_template_version: wallaby
parameters:
  network: {type: string}
  stage: {type: string}
conditions:
  grown: {equals: [{get_param: stage}, two]}
resources:
  port: {type: OS::Neutron::Port, properties: {network: {get_param: network}}}
  server:
    type: OS::Nova::Server
    properties:
      image: cirros
      flavor: m1.tiny
      user_data: {get_param: stage}
      networks: [port: {get_resource: port}, network: {get_param: network}]
  address:
    type: OS::Neutron::FloatingIP
    properties: {floating_network: public, port_id: {get_resource: port}}
  volume: {type: OS::Cinder::Volume, properties: {size: 1}}
  attachment:
    type: OS::Cinder::VolumeAttachment
    properties: {instance_uuid: {get_resource: server}, volume_id: {get_resource: volume}}
  spare_port: {type: OS::Neutron::Port, condition: grown, properties: {network: {get_param: network}}}
  spare_address:
    type: OS::Neutron::FloatingIP
    condition: grown
    properties: {floating_network: public, port_id: {get_resource: spare_port}}
  spare_volume: {type: OS::Cinder::Volume, condition: grown, properties: {size: 1}}
";

/// Each operation, its stage, and the objects that there are after it.
const ROUND: [(&str, &str, &str); 3] = [
    ("create", "one", "floatingips ports ports servers volumes"),
    ("update", "two", "floatingips floatingips ports ports ports servers volumes volumes"),
    ("delete", "", ""),
];

/// In one operation. A wait for a late request makes many reads, which would draw all the kills.
const MOST_KILLS: u64 = 8;

struct Killer<'a> {
    site: &'a Site,
    gateway: Option<Gateway>,
    rng: StdRng,
    /// By operation.
    kills: [u64; 3],
    /// The writes that a kill left without an answer.
    doubts: usize,
}

impl Killer<'_> {
    /// Runs a command, and kills it a random time after a random number of its requests, so that
    /// the kills are spread over the work however fast the cloud is. Says whether it was killed.
    fn hunt(&mut self, args: &str, kills: bool) -> bool {
        let mut command = self.site.command(args);
        command.envs(self.gateway.iter().flat_map(|gateway| gateway.variables.clone()));
        command.env("CRESSET_LOG", "cresset_cloud::send=debug,audit=info");
        let mut child = command.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
        let mut lines = BufReader::new(child.stderr.take().unwrap()).lines().map(Result::unwrap);
        let mut printed = Vec::new();
        if kills {
            for _ in 0..self.rng.random_range(1..12) {
                let mut read = lines.by_ref().inspect(|line| printed.push(line.clone()));
                read.find(|line| line.contains("cloud request"));
            }
            std::thread::sleep(Duration::from_millis(self.rng.random_range(0..300)));
            child.kill().unwrap();
        }
        printed.extend(lines);
        let status = child.wait().unwrap().code();
        self.doubts += printed.iter().filter(|line| line.contains("in-doubt")).count();
        assert!(matches!(status, None | Some(0)), "cresset {args}\n{}", printed.join("\n"));
        status.is_none()
    }

    /// Gives the command again for as long as the stack has not taken it, and then `stack wait`.
    fn see_through(&mut self, stack: &Stack<'_>, operation: usize, args: &str) {
        let verb = ROUND[operation].0;
        let (mut next, most) = (args, self.kills[operation] + MOST_KILLS);
        while self.hunt(next, self.kills[operation] < most) {
            self.kills[operation] += 1;
            match status(stack) {
                None if verb == "delete" => break,
                Some(status) if status.starts_with(verb) => next = "stack wait killed",
                _ => {}
            }
        }
        if verb != "delete" {
            // It ends once no twin can come.
            stack.run("wait", "").ok();
        }
        let expected = (verb != "delete").then(|| format!("{verb}_complete"));
        assert_eq!(status(stack), expected);
    }
}

fn status(stack: &Stack<'_>) -> Option<String> {
    let shown = stack.run("show", "-f value -c stack_status");
    if shown.status == Some(0) {
        return Some(shown.stdout.trim().to_lowercase());
    }
    shown.fails("could not be found");
    None
}

#[test]
#[ignore = "takes minutes"]
fn random_kills_leave_no_duplicate_and_no_orphan() {
    let site = Site::any_cloud();
    if !site.is_lab() {
        site.sim().configure(|it| (it.latency_ms, it.transition_ms) = (100, 500)).unwrap();
    }
    let seed = setting("RANDOM_SEED").unwrap_or_else(|| rand::random::<u32>().into());
    println!("RANDOM_SEED={seed}");
    let gateway = setting("SLOW_GATEWAY").map(|_| Gateway::start(&site, seed));
    let rng = StdRng::seed_from_u64(seed);
    let mut killer = Killer { site: &site, gateway, rng, kills: [0; 3], doubts: 0 };
    let networks = site.cloud().get("network", "/networks?router:external=false");
    let network = networks["networks"][0]["id"].as_str().unwrap();
    let (before, stack) = (site.inventory(), site.stack("killed"));
    site.write("stack.yaml", TEMPLATE);

    while killer.kills.iter().sum::<u64>() < setting("KILLS").unwrap_or(100) {
        for (operation, (verb, stage, objects)) in ROUND.into_iter().enumerate() {
            let source = format!("-t stack.yaml --parameter network={network};stage={stage}");
            let options = match verb {
                "delete" => "--yes".to_owned(),
                "update" => format!("{source} --yes"),
                _ => source,
            };
            killer.see_through(&stack, operation, &format!("stack {verb} killed {options}"));
            let held = killer.gateway.as_ref().map(Gateway::drain);
            println!("{verb} is over; writes that the gateway has held so far: {held:?}");
            assert_eq!(site.inventory().added_since(&before).join(" "), objects, "after {verb}");
        }
        assert_eq!(site.inventory(), before);
        let Killer { kills, doubts, .. } = killer;
        println!("kills in create, update and delete: {kills:?}; writes left in doubt: {doubts}");
    }
}
