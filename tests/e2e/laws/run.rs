//! Plays many stories at once, and reports those that break a law.

use std::path::Path;
use std::sync::Arc;

use anyhow::Result;
use cresset_cloud::Session;
use parking_lot::Mutex;
use tokio::task::JoinSet;

use super::author::draw;
use super::law::Violation;
use super::play::{Outcome, play};
use super::project::Project;
use super::shrink::shrink;
use super::story::Story;
use super::tally::Tally;
use super::venue::Venue;

pub struct Run {
    pub first_seed: u64,
    /// How many stories must count. A discarded one is made up for.
    pub stories: u64,
    /// How many are played at a time.
    pub width: u64,
    /// How many smaller stories are tried for each violation.
    pub shrink_budget: u64,
    /// How many stories that break the same rule are printed. The others are named by their seeds.
    pub shrunk_of_a_kind: u64,
    /// An administrator of a real cloud. None: the simulator.
    pub admin: Option<Session>,
}

#[derive(Default)]
struct Progress {
    drawn: u64,
    tally: Tally,
}

impl Run {
    pub async fn go(self) -> Result<Tally> {
        let (run, progress) = (Arc::new(self), Arc::new(Mutex::new(Progress::default())));
        let mut lanes = JoinSet::new();
        for _ in 0..run.width.min(run.stories) {
            let (run, progress) = (run.clone(), progress.clone());
            lanes.spawn(async move { run.lane(&progress).await });
        }
        lanes.join_all().await.into_iter().collect::<Result<()>>()?;
        Ok(std::mem::take(&mut progress.lock().tally))
    }

    /// Plays stories one after another.
    async fn lane(&self, progress: &Mutex<Progress>) -> Result<()> {
        let (mut venue, mut project) = self.venue().await?;
        while let Some(seed) = self.next_seed(progress) {
            let story = draw(seed, venue.is_simulated());
            match play(&story, &venue).await {
                Outcome::Lawful(coverage) => progress.lock().tally.add(coverage),
                Outcome::Discarded(why) => {
                    println!(
                        "seed {seed} is discarded: {}",
                        why.lines().next().unwrap_or_default()
                    );
                    progress.lock().tally.discarded += 1;
                }
                Outcome::Broken(violation) => {
                    self.report(story, violation, &venue, progress).await?;
                    if let Some(used) = &project {
                        println!("the project {} is left as it is", used.name);
                        (venue, project) = self.venue().await?;
                    }
                }
            }
        }
        match project {
            Some(project) => project.close().await,
            None => Ok(()),
        }
    }

    pub async fn venue(&self) -> Result<(Venue, Option<Project>)> {
        let Some(admin) = &self.admin else {
            return Ok((Venue::simulator().await?, None));
        };
        let project = Project::open(admin).await?;
        Ok((Venue::in_project(project.session.clone()).await?, Some(project)))
    }

    fn next_seed(&self, progress: &Mutex<Progress>) -> Option<u64> {
        let mut progress = progress.lock();
        // If most stories are discarded, something is wrong, and making up for them would never end.
        let made_up = (progress.tally.discarded as u64).min(self.stories);
        let seed = self.first_seed + progress.drawn;
        (progress.drawn < self.stories + made_up).then(|| progress.drawn += 1).map(|()| seed)
    }

    async fn report(
        &self,
        story: Story,
        violation: Violation,
        venue: &Venue,
        progress: &Mutex<Progress>,
    ) -> Result<()> {
        let earlier = {
            let violations = &mut progress.lock().tally.violations;
            let seeds = violations.entry((violation.law, violation.rule)).or_default();
            seeds.push(story.seed);
            seeds.len() as u64 - 1
        };
        if earlier >= self.shrunk_of_a_kind {
            println!("seed {} breaks {violation}", story.seed);
            return Ok(());
        }
        let (story, violation) = shrink(story, violation, venue, self.shrink_budget).await;
        let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("laws");
        let file = folder.join(format!("{}.json", story.seed));
        std::fs::create_dir_all(folder)?;
        std::fs::write(&file, serde_json::to_string(&story)?)?;
        println!(
            "seed {} breaks {violation}\n{story}replay: LAWS_STORY={}\n",
            story.seed,
            file.display()
        );
        Ok(())
    }
}
