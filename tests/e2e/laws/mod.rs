//! The oracle: it makes up stories of edits, failures and kills, and holds the engine and the
//! built-in types to the laws of change. See `docs/reliability.md`.

mod author;
mod course;
mod design;
mod edit;
mod editor;
mod force;
mod hand;
mod law;
mod likeness;
mod plan;
mod play;
mod project;
mod protection;
mod render;
mod run;
mod self_check;
mod sequel;
mod shrink;
mod story;
mod tally;
mod types;
mod venue;
mod view;

use self::play::{Outcome, play};
use self::run::Run;
use self::tally::Tally;
use crate::reliability::setting;

/// The binary's allocator. With glibc's, a fifth of a story's time goes to allocating.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn on_simulator(stories: u64) -> Run {
    Run { first_seed: 0, stories, width: 16, shrink_budget: 60, shrunk_of_a_kind: 3, admin: None }
}

/// The run that the environment asks for.
async fn as_asked() -> Run {
    let run = match std::env::var("CRESSET_TEST_CLOUD").as_deref() {
        Ok("lab") => {
            let admin = Some(project::administrator().await.unwrap());
            Run { width: 6, shrink_budget: 0, shrunk_of_a_kind: 100, admin, ..on_simulator(100) }
        }
        Ok(other) => panic!("CRESSET_TEST_CLOUD is {other:?}; it can only be \"lab\""),
        Err(_) => on_simulator(20_000),
    };
    Run {
        first_seed: setting("LAWS_SEED").unwrap_or(run.first_seed),
        stories: setting("LAWS_STORIES").unwrap_or(run.stories),
        width: setting("LAWS_WIDTH").unwrap_or(run.width),
        shrink_budget: setting("LAWS_SHRINK").unwrap_or(run.shrink_budget),
        shrunk_of_a_kind: setting("LAWS_SHOWN").unwrap_or(run.shrunk_of_a_kind),
        ..run
    }
}

async fn assert_lawful(run: Run) -> Tally {
    let stories = run.stories as usize;
    let tally = run.go().await.unwrap();
    println!("{tally}");
    assert_eq!((tally.broken(), tally.lawful), (0, stories));
    tally
}

#[tokio::test(flavor = "multi_thread")]
async fn a_sample_of_stories_keeps_the_laws() {
    assert_eq!(assert_lawful(on_simulator(120)).await.untried_laws(), []);
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "takes minutes"]
async fn many_stories_keep_the_laws() {
    let run = as_asked().await;
    if let Some(file) = std::env::var_os("LAWS_STORY") {
        return replay(&run, &std::fs::read(file).unwrap()).await;
    }
    let tally = assert_lawful(run).await;
    if tally.lawful >= 1_000 {
        assert_eq!((tally.untried_laws(), tally.untried_edits()), (vec![], vec![]));
    }
}

async fn replay(run: &Run, saved: &[u8]) {
    let story: story::Story = serde_json::from_slice(saved).unwrap();
    println!("{story}");
    let (venue, project) = run.venue().await.unwrap();
    match play(&story, &venue).await {
        Outcome::Lawful(_) => {}
        Outcome::Discarded(why) => panic!("a design cannot be created: {why}"),
        Outcome::Broken(violation) => panic!("it breaks {violation}"),
    }
    if let Some(project) = project {
        project.close().await.unwrap();
    }
}
