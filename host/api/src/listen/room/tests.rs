use std::net::Ipv4Addr;

use futures::FutureExt as _;
use http::Method;

use super::rank::{CROWD, SAFE_WRITES};
use super::*;

const LATER: Duration = Duration::from_secs(3600);

fn address(number: u32) -> IpAddr {
    Ipv4Addr::from(0xc000_0200 + number).into()
}

fn silent(room: &Room, from: u32) -> Tenure {
    room.seat(address(from), Instant::now()).unwrap()
}

fn asking(room: &Room, project: &str, method: &Method) -> Tenure {
    let tenure = silent(room, 0);
    tenure.seat.begin_request(method);
    tenure.seat.charge_to(project);
    tenure
}

/// Which of the connections a newcomer to the full room displaces, once every grace is over.
fn displaced(room: &Room, tenures: &[Tenure]) -> Option<usize> {
    let _newcomer = asking(room, "new", &Method::POST);
    assert!(room.thin(Instant::now() + LATER));
    tenures.iter().position(Tenure::is_asked)
}

#[test]
fn the_project_with_most_makes_way_and_with_an_idle_connection_first() {
    let room = Room::new(4, 1);
    let tenures = ["few", "many", "many", "many"].map(|it| asking(&room, it, &Method::GET));
    tenures[0].seat.end_request();
    tenures[2].seat.end_request();
    assert_eq!([room.count_of("few"), room.count_of("many")], [1, 3]);
    assert_eq!(displaced(&room, &tenures), Some(2));
}

#[test]
fn a_write_is_closed_only_while_it_queues_or_stalls_and_never_for_it_anothers_watch() {
    for wait in [Seat::queue, Seat::stall] {
        let room = Room::new(4, 1);
        let mut tenures = vec![asking(&room, "few", &Method::GET)];
        tenures.extend((0..3).map(|_| asking(&room, "many", &Method::POST)));
        assert_eq!(displaced(&room, &tenures), None);

        let waiting = wait(&tenures[2].seat);
        assert_eq!(displaced(&room, &tenures), Some(2));
        drop(waiting);
        assert_eq!(displaced(&room, &tenures), None);
    }
}

#[test]
fn strangers_from_many_addresses_make_way_before_a_project() {
    let room = Room::new(13, 1);
    let mut tenures = Vec::from_iter((0..3).map(|_| asking(&room, "few", &Method::GET)));
    tenures.extend((1..=10).map(|from| silent(&room, from)));
    assert_eq!(displaced(&room, &tenures), Some(3));
}

#[test]
fn among_strangers_the_address_with_most_makes_way() {
    let room = Room::new(41, 1);
    let mut tenures = vec![silent(&room, 1)];
    tenures.extend((0..40).map(|_| silent(&room, 2)));
    assert_eq!(displaced(&room, &tenures), Some(1));
}

#[test]
fn a_newcomer_is_seated_at_once_and_displaces_only_one_after_its_grace() {
    let (room, start) = (Room::new(2, 1), Instant::now());
    let mut tenures = Vec::from_iter((0..3).map(|_| silent(&room, 1)));
    assert!(room.seat(address(2), start).is_none());
    assert!(room.thin(start));
    assert!(!tenures.iter().any(Tenure::is_asked));

    assert!(room.thin(start + LATER) && room.thin(start + LATER));
    assert_eq!(Vec::from_iter(tenures.iter().map(Tenure::is_asked)), [true, false, false]);
    assert!(tenures.remove(0).hold(std::future::pending()).now_or_never().is_some());
    assert!(!room.thin(start + LATER));
}

#[test]
fn a_connection_that_turns_out_to_have_a_request_stays() {
    let room = Room::new(1, 1);
    let tenures = [silent(&room, 1)];
    assert_eq!(displaced(&room, &tenures), Some(0));
    let [tenure] = tenures;
    let seat = tenure.seat.clone();
    let connection = async {
        seat.begin_request(&Method::POST);
        std::future::pending().await
    };
    assert!(tenure.hold(connection).now_or_never().is_none());
}

#[test]
fn an_address_at_its_limit_gives_up_a_connection_or_gets_no_more() {
    let room = Room::new(100, 1);
    let tenures = [(); 2].map(|()| asking(&room, "many", &Method::POST));
    assert!(!room.make_way_at(address(0), 2));
    assert!(room.make_way_at(address(1), 2));

    tenures[1].seat.end_request();
    assert!(room.make_way_at(address(0), 2));
    assert_eq!(tenures.each_ref().map(Tenure::is_asked), [false, true]);
    drop(tenures);
    assert!(room.0.table.lock().by_address.is_empty());
}

#[test]
fn a_crowd_of_one_projects_writes_makes_way_but_not_anothers_write() {
    let room = Room::new(SAFE_WRITES + 2, 1);
    let mut tenures = vec![asking(&room, "few", &Method::POST)];
    tenures.extend((0..=SAFE_WRITES).map(|_| asking(&room, "many", &Method::POST)));
    assert_eq!(displaced(&room, &tenures), Some(1));
}

#[test]
fn a_busy_connection_ends_with_its_answer_only_while_there_are_too_many() {
    let room = Room::new(2, 1);
    let [first, second] = [(); 2].map(|()| asking(&room, "many", &Method::POST));
    let _newcomer = silent(&room, 1);
    assert!(!first.seat.is_wanted());
    room.thin(Instant::now());
    assert!(first.seat.is_wanted());
    drop(first);
    room.thin(Instant::now());
    assert!(!second.seat.is_wanted());
}

#[test]
fn a_projects_reads_have_a_short_grace_once_they_crowd_out_the_rest() {
    for (size, is_displaced) in [(CROWD, false), (CROWD + 1, true)] {
        let room = Room::new(size - 1, 1);
        let tenures = Vec::from_iter((0..size).map(|_| asking(&room, "many", &Method::GET)));
        let soon = room.0.table.lock().seats[&0].since + Duration::from_millis(200);
        room.thin(soon);
        assert_eq!(tenures[0].is_asked(), is_displaced);
    }
}

#[test]
fn two_bursts_are_thinned_to_about_the_same_size_and_spare_a_small_project() {
    let (room, later) = (Room::new(101, 400), Instant::now() + LATER);
    let projects = [("few", 1), ("first", 300), ("second", 150)];
    let each = projects.into_iter().flat_map(|(name, count)| std::iter::repeat_n(name, count));
    let mut tenures = Vec::from_iter(each.map(|name| asking(&room, name, &Method::GET)));
    while room.thin(later) {
        tenures.retain(|it| !it.is_asked());
    }
    let [few, first, second] = projects.map(|(name, _)| room.count_of(name));
    assert_eq!((few, first + second), (1, 100));
    assert!(first.min(second) > 25, "{first} and {second}");
}
