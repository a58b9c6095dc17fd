//! The crash sweep and the fault sweep, and that they notice a broken host.

use cresset_sim::Effect;

use super::disturbance::{Disturbance, LATE};
use super::setting;
use super::sweep::{Report, Sweep};

fn only(steps: &[&str]) -> Sweep {
    Sweep { only: steps.iter().map(|step| (*step).to_owned()).collect(), ..Sweep::default() }
}

#[track_caller]
fn assert_sound(report: &Report, least_points: usize) {
    println!("{report}");
    assert!(report.violations.is_empty() && report.crashes + report.faults >= least_points);
}

#[track_caller]
fn assert_noticed(report: &Report, violation: &str) {
    println!("{report}");
    assert!(report.violations.iter().any(|found| found.contains(violation)));
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "takes minutes"]
async fn every_type_and_action_survives_every_crash_and_fault() {
    let steps = std::env::var("SWEEP_ONLY").unwrap_or_default();
    let sweep = Sweep {
        every: setting("SWEEP_EVERY").unwrap_or(1) as usize,
        offset: setting("SWEEP_OFFSET").unwrap_or(0) as usize,
        ..only(&Vec::from_iter(steps.split('|')))
    };
    assert_sound(&sweep.run().await, if steps.is_empty() { 2_000 } else { 1 });
}

/// Under the default settings and on the real clock, so the runs are many at a time.
#[tokio::test(flavor = "multi_thread")]
#[ignore = "takes minutes"]
async fn every_write_may_land_up_to_100_seconds_late() {
    let choose = |point| match point {
        Disturbance::Write { nth, effect } if LATE.contains(&effect) => {
            let seconds = [[100, 5, 60], [20, 100, 100]][usize::from(effect == LATE[0])];
            let delay_ms = seconds[nth as usize % 3] * 1_000;
            Some(Disturbance::Write { nth, effect: Effect::Late { delay_ms } })
        }
        _ => None,
    };
    let steps = std::env::var("SWEEP_ONLY").unwrap_or_default();
    let offset = setting("SWEEP_OFFSET").unwrap_or(0) as usize;
    let sweep = Sweep { choose, offset, width: 400, ..only(&Vec::from_iter(steps.split('|'))) };
    assert_sound(&sweep.run().await, if steps.is_empty() { 400 } else { 1 });
}

#[tokio::test(flavor = "multi_thread")]
async fn a_sample_of_the_crashes_and_faults_is_survived() {
    let sweep = Sweep { every: 11, ..only(&["nested template", "OS::Neutron::FloatingIP #1"]) };
    assert_sound(&sweep.run().await, 50);
}

/// Only the crashes around calls to the cloud, while a volume is made.
fn crashes_of_a_create() -> Sweep {
    let choose = |point| matches!(point, Disturbance::CrashAtCall { .. }).then_some(point);
    Sweep { choose, ..only(&["AWS::EC2::Volume #1: create"]) }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_host_that_forgets_what_is_in_doubt_is_found_out() {
    let sweep = Sweep { flaw: |world| world.forgets_intents = true, ..crashes_of_a_create() };
    assert_noticed(&sweep.run().await, "1 too many: one of the volumes");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_disk_that_does_not_sync_is_found_out() {
    let sweep = Sweep { flaw: |world| world.disk.ignore_syncs(), ..crashes_of_a_create() };
    assert_noticed(&sweep.run().await, "could not be found");
}

/// A 401 is sent again without a look, so one that follows a write that took effect stands for a
/// client that does so after a lost reply.
#[tokio::test(flavor = "multi_thread")]
async fn a_write_that_is_sent_again_blindly_is_found_out() {
    let choose = |point| match point {
        Disturbance::Write { nth, .. } => {
            Some(Disturbance::Write { nth, effect: Effect::StatusAfter { status: 401 } })
        }
        _ => None,
    };
    let sweep = Sweep { choose, ..crashes_of_a_create() };
    assert_noticed(&sweep.run().await, "1 too many: one of the volumes");
}
