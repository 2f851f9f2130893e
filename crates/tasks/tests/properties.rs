use aye_proto::AgentId;
use aye_tasks::crew::{Outcome, Phase, Progress};
use aye_tasks::{
    Block, Board, Draft, Edit, Kind, Liveness, Party, Proof, Refusal, Stage, TaskId, Turn, checklist,
};
use jiff::Timestamp;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

#[derive(Clone, Debug)]
enum Act {
    New(Kind),
    Claim(usize),
    Release,
    Next,
    /// The first or second step that is possible.
    Step(usize),
    Approve(Option<usize>),
    Depend(u32),
    Block(u32),
    Answer,
    Cancel,
    Reopen,
    Reconcile,
}

/// Party 0 is a person, and party 3 has exited.
fn party(number: usize) -> Party {
    match number {
        0 => Party::person(),
        _ => Party {
            name: format!("a{number}"),
            agent: AgentId::try_from(format!("aaaaaaa{}", number + 1)).ok(),
        },
    }
}

fn liveness(of: &Party) -> Liveness {
    if *of == party(3) { Liveness::Exited { well: true } } else { Liveness::Active }
}

fn acts() -> impl Strategy<Value = Act> {
    prop_oneof![
        2 => select(Kind::ALL).prop_map(Act::New),
        2 => (0..4usize).prop_map(Act::Claim),
        8 => (0..2usize).prop_map(Act::Step),
        5 => proptest::option::of(0..4usize).prop_map(Act::Approve),
        1 => (1..5u32).prop_map(Act::Depend),
        1 => (1..5u32).prop_map(Act::Block),
        3 => select(vec![Act::Release, Act::Next, Act::Answer, Act::Cancel, Act::Reopen, Act::Reconcile]),
    ]
}

fn apply(turn: &mut Turn, act: &Act, id: TaskId, caller: Party) -> Result<(), Refusal> {
    match *act {
        Act::New(kind) => {
            let words = Edit { summary: Some("task".into()), ..Edit::default() };
            turn.create(Draft { kind, words, ..Draft::default() }).map(drop)
        }
        Act::Claim(owner) => turn.claim(id, Some(party(owner)), false, liveness),
        Act::Release => turn.claim(id, None, false, liveness),
        Act::Next => turn.next(caller, |_| true, liveness).map(drop),
        Act::Step(which) => {
            let to = turn.board.get(id)?.steps().take(which + 1).last().map_or(Stage::Done, |step| step.to);
            turn.transition(id, to.name())
        }
        Act::Approve(signed) => {
            let gate = turn.board.get(id)?.steps().find_map(|step| step.gate).unwrap_or("none");
            turn.approve(id, gate, signed.map(party), Proof::default())
        }
        Act::Depend(other) => turn.depend(id, TaskId(other)),
        Act::Block(other) => turn.block(id, Some(Block::BlockedByTask { task_id: TaskId(other) })),
        Act::Answer => turn.answer(id, "so"),
        Act::Cancel => turn.cancel(id),
        Act::Reopen => turn.reopen(id),
        Act::Reconcile => turn.reconcile(liveness).map(drop),
    }
}

fn has_no_cycle(board: &Board) -> bool {
    let mut left: Vec<_> = board.tasks().collect();
    while let Some(free) =
        left.iter().position(|task| !left.iter().any(|it| task.blockers().any(|id| id == it.id)))
    {
        left.remove(free);
    }
    left.is_empty()
}

fn replied(said: &str) -> Outcome {
    Outcome::Replied { reviewer: party(1), said: said.into() }
}

fn outcomes() -> impl Strategy<Value = Outcome> {
    let (worked, words) = (Outcome::Worked { commit: "c".into() }, String::new);
    prop_oneof![
        3 => select(vec![worked, Outcome::Passed, replied("APPROVED")]),
        1 => select(vec![
            Outcome::Died("APPROVED".into()), Outcome::Failed(words()), Outcome::Conflict(vec![]), Outcome::Stopped,
            replied("REJECTED"), replied("fine"),
        ]),
    ]
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 300, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn the_list_keeps_its_promises(steps in prop::collection::vec((acts(), 1..4u32, 0..3usize), 1..150)) {
        let (mut board, mut stored) = (Board::default(), Board::default());
        for (act, id, caller) in steps {
            let (before, caller) = (board.clone(), party(caller));
            let mut turn = board.turn(&caller, Timestamp::UNIX_EPOCH);
            if apply(&mut turn, &act, TaskId(id), caller.clone()).is_err() {
                board = before;
                continue;
            }
            turn.changed().for_each(|task| stored.recall(task.clone()));
            let freed = turn.freed();
            prop_assert_eq!(&stored, &board);
            prop_assert!(has_no_cycle(&board));
            for old in before.tasks() {
                let new = board.get(old.id).unwrap();
                let is_freed = before.is_blocked(old) && !board.is_blocked(new) && !new.is_closed();
                prop_assert!(freed.contains(&old.id) == is_freed || old.is_closed());
                if new.evidence.len() > old.evidence.len() && old.kind.is_work() {
                    let validator = &new.evidence.last().unwrap().validator;
                    prop_assert!(!old.workers.iter().any(|it| *it == caller || it.name == *validator));
                }
                if new.stage == Stage::Done && old.stage != Stage::Done {
                    prop_assert!(!new.evidence.is_empty());
                }
                if let Some(owner) = old.owner.as_ref().filter(|_| new.owner != old.owner && !old.is_closed()) {
                    prop_assert!(*owner == caller || liveness(owner).has_exited());
                }
                prop_assert!(!matches!(act, Act::Reconcile) || new.stage == old.stage);
            }
        }
    }

    #[test]
    fn a_crew_merges_only_what_passed_and_was_approved(outcomes in prop::collection::vec(outcomes(), 0..80)) {
        let (mut progress, mut counted) = (Progress::default(), Vec::new());
        for outcome in outcomes {
            let before = progress.phase.clone();
            progress.advance(outcome.clone(), 3);
            counted.extend((progress.phase != before).then_some(outcome));
        }
        prop_assert!(progress.failures <= 3 && progress.failed_reviews <= 3);
        if matches!(progress.phase, Phase::Merged { .. }) {
            let proof = [Outcome::Worked { commit: "c".into() }, Outcome::Passed, replied("APPROVED"), Outcome::Passed];
            prop_assert!(counted.ends_with(&proof));
        }
    }

    #[test]
    fn a_checklist_reads_the_same_however_it_was_saved(
        items in prop::collection::vec((any::<bool>(), "[a-z検]{1,8}( [a-z]{1,8})?"), 1..12),
        bullet in select(vec!["-", "*", "+", "1."]),
        end in select(vec!["\n", "\r\n", "\r", "  \n\n"]),
        start in select(vec!["", "\u{feff}", "# Plan\n"]),
    ) {
        let line = |(is_ticked, words): &(bool, String)| format!("{bullet} [{}] {words}{end}", if *is_ticked { 'X' } else { ' ' });
        let read = checklist::read(&(start.to_owned() + &items.iter().map(line).collect::<String>()));
        prop_assert_eq!(read.into_iter().map(|it| (it.is_ticked, it.summary)).collect::<Vec<_>>(), items);
    }

    #[test]
    fn any_text_is_read_with_parents_first(text in r"([-*>] |\[[ x]\] |\n|  |\t|```|検|a){0,60}") {
        let items = checklist::read(&text);
        prop_assert!(checklist::strays(&text).len() <= text.lines().count());
        prop_assert!(items.iter().enumerate().all(|(index, item)| item.parent.is_none_or(|it| it < index)));
    }
}

#[test]
fn only_a_line_of_its_own_approves() {
    for (said, approves) in [
        ("Good.\n\n**APPROVED**\n", true),
        ("Verdict: approved.", true),
        ("APPROVED\nIt\nis\nall\nfine", true),
        ("NOT APPROVED", false),
        ("Approved?", false),
        ("APPROVED\nOn a second look:\nREJECTED", false),
        ("It prints:\nAPPROVED\nREJECTED: that is the wrong word", false),
        ("REJECTED\nIt\nalways\nprints:\n```\napproved\n```", false),
        ("Rejected input is now tested.\nAPPROVED", true),
        ("The file says:\nAPPROVED\nbut\nI\nam not sure", false),
    ] {
        let mut progress = Progress { phase: Phase::Review { commit: "c".into() }, ..Progress::default() };
        progress.advance(replied(said), 3);
        assert_eq!(matches!(progress.phase, Phase::Merge { .. }), approves, "{said}");
    }
}

#[test]
fn a_review_goes_to_another_cli_wherever_the_task_stands_by_then() {
    let seats = ["claude:sonnet", "claude:opus", "codex"].map(String::from);
    for (place, failed_reviews) in [(0, 0), (1, 0), (2, 0), (0, 1), (1, 2)] {
        let (phase, worker) = (Phase::Review { commit: "c".into() }, Some(seats[0].clone()));
        let progress = Progress { phase, worker, failed_reviews, ..Progress::default() };
        assert_eq!(
            [3, 2, 1].map(|count| progress.seat(place, &seats[..count])),
            ["codex", "claude:opus", "claude:sonnet"]
        );
    }
}
