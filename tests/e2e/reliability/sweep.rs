//! Takes each step of a life once undisturbed, and then once for each thing that can go wrong
//! in it, from the same checkpoint. Each run must end as the first did, and delete cleanly.

use std::collections::HashSet;
use std::fmt;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use cresset_engine::Action;
use cresset_sim::Effect;
use cresset_store::Unsynced;
use tokio::task::JoinSet;

use super::disturbance::{self, BAD_READS, DROPPED, Disturbance, LATE, LOST, REFUSED};
use super::life::{Life, Role, Step, lives};
use super::sight::{self, Sight, require_clean_delete};
use super::world::{Checkpoint, Pace, World};

/// Which points to try.
pub struct Sweep {
    /// The steps whose names, such as `OS::Neutron::Port #1: create`, hold one of these texts.
    pub only: Vec<String>,
    /// Of their points, one in so many.
    pub every: usize,
    /// Changes the choice of points, and of the fault that each request meets.
    pub offset: usize,
    /// Runs at a time. They mostly wait, for a plugin's pause or a time-out.
    pub width: usize,
    /// Keeps a point as it is, changes it, or leaves it out.
    pub choose: fn(Disturbance) -> Option<Disturbance>,
    /// Breaks each disturbed world on purpose.
    pub flaw: fn(&mut World),
}

impl Default for Sweep {
    fn default() -> Self {
        Self {
            only: vec![String::new()],
            every: 1,
            offset: 0,
            width: 32,
            choose: Some,
            flaw: |_| {},
        }
    }
}

#[derive(Default)]
pub struct Report {
    pub steps: usize,
    /// The points that struck.
    pub crashes: usize,
    pub faults: usize,
    pub violations: Vec<String>,
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { steps, crashes, faults, violations } = self;
        violations.iter().try_for_each(|violation| writeln!(f, "{violation}"))?;
        let count = violations.len();
        write!(f, "{steps} steps, {crashes} crashes, {faults} faults, {count} violations")
    }
}

/// How a step went when nothing disturbed it.
struct Model {
    name: String,
    step: Step,
    start: Arc<Checkpoint>,
    /// The ids of the objects that exist at the start.
    old: HashSet<String>,
    end: Sight,
    store_writes: u64,
    moments: Vec<String>,
    writes: u64,
    reads: u64,
}

/// How one point went.
struct Verdict {
    struck: Option<Disturbance>,
    violation: Option<String>,
}

impl Sweep {
    pub async fn run(self) -> Report {
        let (mut report, mut runs) = (Report::default(), JoinSet::new());
        let (mut turn, mut number) = (self.offset, self.offset);
        for life in
            lives().into_iter().filter(|life| life.steps.iter().any(|it| self.wants(life, it)))
        {
            println!("{} ({} points so far)", life.name, report.crashes + report.faults);
            let mut models = Vec::new();
            if let Err(error) = self.rehearse(life, &mut models).await {
                report.violations.push(format!("{error:#}"));
            }
            report.steps += models.len();
            for model in models.into_iter().map(Arc::new) {
                let points = [model.crashes(), model.faults(&mut turn)].concat();
                for (point, pace) in points {
                    let Some(point) = (self.choose)(point) else { continue };
                    number += 1;
                    if number % self.every != 0 {
                        continue;
                    }
                    if runs.len() == self.width {
                        report.add(runs.join_next().await.unwrap().unwrap());
                    }
                    runs.spawn(model.clone().judge(point, pace, self.flaw));
                }
            }
        }
        runs.join_all().await.into_iter().for_each(|verdict| report.add(verdict));
        report
    }

    fn wants(&self, life: &Life, step: &Step) -> bool {
        let name = format!("{}: {}", life.name, step.name);
        step.role != Role::Scene && self.only.iter().any(|text| name.contains(text))
    }

    /// Takes a life's steps undisturbed, and adds a model of each wanted one.
    async fn rehearse(&self, life: Life, models: &mut Vec<Model>) -> Result<()> {
        let wanted: Vec<_> = life.steps.iter().map(|step| self.wants(&life, step)).collect();
        let needed = wanted.iter().rposition(|wanted| *wanted).map_or(0, |last| last + 1);
        let mut start = Checkpoint::fresh();
        start.account = life.account;
        let mut start = Arc::new(start);
        for (step, is_wanted) in life.steps.into_iter().zip(wanted).take(needed) {
            let name = format!("{}: {}", life.name, step.name);
            let taken = Model::take(name.clone(), step, start.clone()).await;
            let (model, end) = taken.with_context(|| format!("{name}, undisturbed"))?;
            if model.step.role != Role::Rollback {
                start = Arc::new(end);
            }
            models.extend(is_wanted.then_some(model));
        }
        Ok(())
    }
}

impl Report {
    fn add(&mut self, Verdict { struck, violation }: Verdict) {
        self.crashes += usize::from(struck.as_ref().is_some_and(Disturbance::is_crash));
        self.faults += usize::from(struck.is_some_and(|point| !point.is_crash()));
        self.violations.extend(violation);
    }
}

impl Model {
    async fn take(name: String, step: Step, start: Arc<Checkpoint>) -> Result<(Self, Checkpoint)> {
        let mut world = World::start(&start, Pace::INSTANT).await?;
        world.sim.clear_requests();
        world.perform(&step.order).await?;
        let (stack, traffic) = (world.stack().await?, world.sim.traffic());
        let is_as_meant = match step.role {
            Role::Scene | Role::Onward => !stack.status.is_failed(),
            Role::Rollback => stack.status.action == Action::Rollback,
            Role::Attempt => true,
        };
        ensure!(is_as_meant, "it ended in {}: {}", stack.status, stack.reason);
        let old = sight::ids(&start.sim.inventory()?).collect();
        let model = Self {
            store_writes: world.disk.writes(),
            moments: world.saboteur.moments(),
            writes: traffic.writes,
            reads: traffic.total - traffic.writes,
            end: Sight::of(&world, &old).await?,
            name,
            step,
            start,
            old,
        };
        let end = world.checkpoint()?;
        world.close().await;
        Ok((model, end))
    }

    fn crashes(&self) -> Vec<(Disturbance, Pace)> {
        let mut points = Vec::new();
        for nth in 1..=self.store_writes {
            for unsynced in [Unsynced::Lost, Unsynced::Kept] {
                points.push((Disturbance::CrashAtWrite { nth, unsynced }, Pace::INSTANT));
            }
        }
        for (moment, nth) in self.moments.iter().zip(1..) {
            let pace = if moment.starts_with("after") { Pace::SLOW } else { Pace::INSTANT };
            points.push((Disturbance::CrashAtCall { nth }, pace));
        }
        points
    }

    /// Each write meets one fault of each class, and each read one fault. The faults of a class
    /// look alike to the engine, so they take turns.
    fn faults(&self, turn: &mut usize) -> Vec<(Disturbance, Pace)> {
        let pick = |class: &[Effect], turn: usize| class[turn % class.len()].clone();
        let mut points = Vec::new();
        for nth in 1..=self.writes {
            *turn += 1;
            for class in [&LOST[..], &DROPPED, &LATE, &REFUSED] {
                points.push(Disturbance::Write { nth, effect: pick(class, *turn) });
            }
        }
        for nth in 1..=self.reads {
            *turn += 1;
            points.push(Disturbance::Read { nth, effect: pick(&BAD_READS, *turn) });
        }
        points.into_iter().map(|point| (point, Pace::INSTANT)).collect()
    }

    async fn judge(
        self: Arc<Self>,
        point: Disturbance,
        pace: Pace,
        flaw: fn(&mut World),
    ) -> Verdict {
        let mut world = World::start(&self.start, point.suit(pace)).await.unwrap();
        flaw(&mut world);
        world.sim.clear_requests();
        let performed = self.suffer(&point, &mut world).await;
        let victim = point.victim(&world);
        let checked = async {
            performed?;
            if !point.may_show() {
                Sight::of(&world, &self.old).await?.require_like(&self.end)?;
            }
            world.sim.configure(|settings| settings.transition_ms = 0)?;
            require_clean_delete(&mut world).await
        };
        let violation = checked.await.err().map(|error| {
            let victim = victim.as_deref().unwrap_or("nothing");
            format!("{}: {point} ({victim}):\n    {error:#}", self.name)
        });
        world.close().await;
        Verdict { struck: victim.map(|_| point), violation }
    }

    async fn suffer(&self, point: &Disturbance, world: &mut World) -> Result<()> {
        point.arm(world)?;
        world.perform(&self.step.order).await?;
        point.land(world).await;
        disturbance::disarm(world)
    }
}
