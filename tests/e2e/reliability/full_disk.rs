//! A disk that fills up in the middle of a create.

use std::collections::HashSet;

use serde_json::json;

use super::host::Order;
use super::life::submission;
use super::sight::{Sight, require_clean_delete};
use super::world::{Checkpoint, Pace, World};

#[tokio::test(flavor = "multi_thread")]
async fn a_full_disk_stops_cloud_writes_until_there_is_room() {
    let volume = json!({"type": "OS::Cinder::Volume", "properties": {"size": 1}});
    let port = json!({"network": "private", "tags": ["a"]});
    let port = json!({"type": "OS::Neutron::Port", "properties": port, "depends_on": "volume"});
    let submission = submission(json!({"volume": volume, "port": port}));
    let (create, start) = (Order::apply(submission, false), Checkpoint::fresh());
    let mut model = World::start(&start, Pace::INSTANT).await.unwrap();
    model.perform(&create).await.unwrap();
    let (moments, none) = (model.saboteur.moments(), HashSet::new());
    let end = Sight::of(&model, &none).await.unwrap();

    let answered = moments.iter().zip(1..).filter(|(moment, _)| moment.starts_with("after"));
    assert!(answered.clone().count() >= 3);
    for ((_, nth), writes) in answered.zip(1..) {
        let mut world = World::start(&start, Pace::INSTANT).await.unwrap();
        world.saboteur.fill_disk_at(nth);
        for order in [&create, &Order::Snapshot] {
            let error = world.perform(order).await.unwrap_err().to_string();
            assert!(error.contains("No space left on device"), "{error}");
        }
        assert_eq!(world.sim.traffic().writes, writes);

        world.disk.make_room();
        world.restart().await.unwrap();
        world.settle().await.unwrap();
        Sight::of(&world, &none).await.unwrap().require_like(&end).unwrap();
        require_clean_delete(&mut world).await.unwrap();
    }
}
