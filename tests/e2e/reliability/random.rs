//! Seeded runs that mix operations, cancels, faults and crashes on one stack. A seed fixes what is
//! done and at which counts, but not how the host's tasks interleave.

use std::collections::HashSet;
use std::ops::Range;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use cresset_engine::{Action, Error, StackAction, Submission};
use cresset_sim::Effect;
use cresset_store::Unsynced;
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use serde_json::{Value, json};
use tokio::task::JoinSet;

use super::disturbance::{BAD_READS, DROPPED, Disturbance, LATE, LOST, REFUSED, disarm};
use super::host::Order;
use super::life::submission;
use super::setting;
use super::sight::require_clean_delete;
use super::world::{Checkpoint, Pace, World};

const MOVES: usize = 6;
/// Seeds at a time.
const WIDTH: usize = 6;

const MACHINE: &str = "
heat_template_version: wallaby
parameters:
  flavor: {type: string}
  key: {type: string}
resources:
  port: {type: OS::Neutron::Port, properties: {network: private}}
  server:
    type: OS::Nova::Server
    properties:
      image: cirros
      flavor: {get_param: flavor}
      key_name: {get_param: key}
      networks: [port: {get_resource: port}]
  address:
    type: OS::Neutron::FloatingIP
    properties: {floating_network: public, port_id: {get_resource: port}}
  volume: {type: OS::Cinder::Volume, properties: {size: 1}}
  attachment:
    type: OS::Cinder::VolumeAttachment
    properties: {instance_uuid: {get_resource: server}, volume_id: {get_resource: volume}}
";

/// One template of a family that differ by additions, changes in place and replacements.
#[derive(Debug)]
struct Shape {
    /// The flavor and key pair of a nested server with a port, an address and a volume.
    machine: Option<(&'static str, &'static str)>,
    /// Of a subnet, which has a port.
    cidr: Option<&'static str>,
    /// In a group.
    volumes: usize,
    fails: bool,
}

impl Shape {
    fn draw(rng: &mut StdRng) -> Self {
        let flavor = *["m1.tiny", "m1.small"].choose(rng).unwrap();
        let key = *["key", "key", ""].choose(rng).unwrap();
        Self {
            machine: rng.random_bool(0.8).then_some((flavor, key)),
            cidr: *[None, Some("10.7.0.0/24"), Some("10.8.0.0/24")].choose(rng).unwrap(),
            volumes: rng.random_range(0..3),
            fails: rng.random_bool(0.2),
        }
    }

    fn submission(&self) -> Submission {
        let of = |type_name: &str, properties: Value| json!({"type": type_name, "properties": properties});
        let volume = of("OS::Cinder::Volume", json!({"size": 1}));
        let group = json!({"count": self.volumes, "resource_def": volume});
        let mut resources = json!({"volumes": of("OS::Heat::ResourceGroup", group)});
        if let Some((flavor, key)) = self.machine {
            resources["machine"] = of("machine.yaml", json!({"flavor": flavor, "key": key}));
        }
        if let Some(cidr) = self.cidr {
            let (net, subnet) = (json!({"get_resource": "net"}), json!({"get_resource": "subnet"}));
            resources["net"] = of("OS::Neutron::Net", json!({}));
            resources["subnet"] = of("OS::Neutron::Subnet", json!({"network": net, "cidr": cidr}));
            let port = json!({"network": net, "fixed_ips": [{"subnet": subnet}]});
            resources["port"] = of("OS::Neutron::Port", port);
        }
        if self.fails {
            let others = Value::from_iter(resources.as_object().unwrap().keys().cloned());
            resources["failure"] = of("OS::Heat::TestResource", json!({"fail": true}));
            resources["failure"]["depends_on"] = others;
        }
        let files = [("machine.yaml".to_owned(), MACHINE.to_owned())].into();
        Submission { files, ..submission(resources) }
    }

    /// How many objects of each kind it has.
    fn objects(&self) -> [(&'static str, usize); 6] {
        let (machines, subnets) = (self.machine.iter().count(), self.cidr.iter().count());
        [
            ("servers", machines),
            ("floatingips", machines),
            ("volumes", machines + self.volumes),
            ("networks", subnets),
            ("subnets", subnets),
            ("ports", machines + subnets),
        ]
    }
}

struct Run {
    rng: StdRng,
    world: World,
    /// What has been done, for the message of a failure.
    story: Vec<String>,
}

impl Run {
    fn disturbance(&mut self) -> Disturbance {
        let rng = &mut self.rng;
        let failure = Effect::EndsInError { message: "no valid host".to_owned() };
        let mut effects = [&LOST[..], &DROPPED, &REFUSED, &LATE, &[failure]].concat();
        effects.retain(|effect| !matches!(effect, Effect::Hang | Effect::HangAfter));
        match rng.random_range(0..6) {
            0 => {
                let unsynced = *[Unsynced::Lost, Unsynced::Kept].choose(rng).unwrap();
                Disturbance::CrashAtWrite { nth: rng.random_range(1..50), unsynced }
            }
            1 => Disturbance::CrashAtCall { nth: rng.random_range(1..30) },
            2 => {
                let effect = BAD_READS[..BAD_READS.len() - 1].choose(rng).unwrap().clone();
                Disturbance::Read { nth: rng.random_range(1..20), effect }
            }
            _ => {
                let effect = effects.choose(rng).unwrap().clone();
                Disturbance::Write { nth: rng.random_range(1..8), effect }
            }
        }
    }

    fn order(&mut self) -> Order {
        let order = match self.rng.random_range(0..12) {
            _ if !self.world.has_stack() => None,
            0 => Some(Order::Act(StackAction::Cancel { rollback: true })),
            1 => Some(Order::Act(StackAction::Cancel { rollback: false })),
            2 => Some(Order::Act(StackAction::Check)),
            3 => Some(Order::Snapshot),
            _ => None,
        };
        if let Some(order) = order {
            self.story.push(format!("{order:?}"));
            return order;
        }
        let (shape, rollback) = (Shape::draw(&mut self.rng), self.rng.random());
        self.story.push(format!("apply {shape:?}, rollback {rollback}"));
        Order::apply(shape.submission(), rollback)
    }

    /// Arms some trouble and gives an order. The next order may come before this one has ended.
    async fn make_move(&mut self) -> Result<()> {
        for _ in 0..self.rng.random_range(0..4) {
            let disturbance = self.disturbance();
            self.story.push(format!("arm {disturbance}"));
            disturbance.arm(&self.world)?;
        }
        let order = self.order();
        match self.world.give(&order).await? {
            Err(refusal @ (Error::InProgress { .. } | Error::NotSupported(_))) => {
                self.story.push(format!("refused: {refusal}"));
            }
            // A cancel that comes after the commit has nothing to roll back to.
            Err(Error::BadRequest(why)) if why.contains("cannot be rolled back") => {
                self.story.push(format!("refused: {why}"));
            }
            answer => answer?,
        }
        let (waits, moments) = (self.rng.random_bool(0.4), self.rng.random_range(0..25));
        if waits {
            self.story.push("wait for the end".to_owned());
            return self.world.settle().await;
        }
        self.story.push(format!("go on after {moments} moments"));
        let enough = self.world.saboteur.moments().len() + moments;
        while self.world.saboteur.moments().len() < enough
            && (self.world.engine.activity().stacks > 0 || self.world.recover().await?)
        {
            self.world.recover().await?;
            tokio::time::sleep(Duration::from_millis(5)).await;
        }
        Ok(())
    }

    /// Once the trouble is over, an update must bring the cloud to exactly what it asks for.
    async fn converge(&mut self) -> Result<()> {
        self.world.settle().await?;
        disarm(&self.world)?;
        let shape = Shape { fails: false, ..Shape::draw(&mut self.rng) };
        self.story.push(format!("converge on {shape:?}"));
        let world = &mut self.world;
        world.perform(&Order::apply(shape.submission(), false)).await?;
        let stack = world.stack().await?;
        ensure!(stack.status == Action::Update.complete(), "{}: {}", stack.status, stack.reason);
        let (seeded, now) = (Checkpoint::fresh().sim.inventory()?, world.sim.inventory()?);
        // Neutron gives each floating IP a port that is no project's.
        let made = |kind| {
            now.of(kind).iter().skip(seeded.count(kind)).filter(|item| !item.project.is_empty())
        };
        for (kind, count) in shape.objects() {
            let made: Vec<_> = made(kind).collect();
            ensure!(made.len() == count, "there should be {count} {kind}, and are {made:?}");
        }
        let resources = world.engine.resources(&stack, usize::MAX).await?;
        let ids: HashSet<_> = resources.iter().filter_map(|it| it.physical_id.as_ref()).collect();
        for (kind, _) in shape.objects() {
            let strays: Vec<_> = made(kind).filter(|item| !ids.contains(&item.id)).collect();
            ensure!(strays.is_empty(), "no resource has the {kind} {strays:?}");
        }
        Ok(())
    }

    async fn play(&mut self) -> Result<()> {
        for _ in 0..MOVES {
            self.make_move().await?;
        }
        // The other half are deleted in the middle of whatever they are doing.
        if self.rng.random() {
            self.converge().await?;
        }
        self.story.push("delete".to_owned());
        self.world.perform(&Order::Act(StackAction::Delete)).await?;
        disarm(&self.world)?;
        require_clean_delete(&mut self.world).await
    }
}

/// Gives the number of crashes.
async fn run(seed: u64) -> Result<usize> {
    let mut rng = StdRng::seed_from_u64(seed);
    let transition = *[0, 30, 250].choose(&mut rng).unwrap();
    let pace = Disturbance::Write { nth: 1, effect: LATE[0].clone() }
        .suit(Pace { transition, ..Pace::INSTANT });
    let world = World::start(&Checkpoint::fresh(), pace).await?;
    let mut run = Run { rng, world, story: Vec::new() };
    let played = run.play().await;
    let Run { world, story, .. } = run;
    let crashes = world.restarts;
    world.close().await;
    played
        .with_context(|| format!("RANDOM_SEED={seed}, after:\n    {}\n  ", story.join("\n    ")))?;
    Ok(crashes)
}

async fn assert_sound(seeds: Range<u64>) {
    let (mut runs, mut ends) = (JoinSet::new(), Vec::new());
    for seed in seeds.clone() {
        if runs.len() == WIDTH {
            ends.push(runs.join_next().await.unwrap().unwrap());
        }
        runs.spawn(run(seed));
    }
    ends.extend(runs.join_all().await);
    let failures: Vec<_> = ends.iter().filter_map(|end| end.as_ref().err()).collect();
    failures.iter().for_each(|failure| println!("{failure:#}"));
    let crashes: usize = ends.iter().flatten().sum();
    println!("seeds {seeds:?}: {crashes} crashes, {} violations", failures.len());
    assert!(failures.is_empty());
}

#[tokio::test(flavor = "multi_thread")]
async fn a_few_random_runs_lose_nothing() {
    assert_sound(0..4).await;
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "takes minutes"]
async fn many_random_runs_lose_nothing() {
    let first = setting("RANDOM_SEED").unwrap_or_else(|| rand::random::<u32>().into());
    assert_sound(first..first + setting("RANDOM_RUNS").unwrap_or(100)).await;
}
