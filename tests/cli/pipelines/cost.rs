//! `--max-cost`: no request starts once it is spent.

use serde_json::json;

use super::{for_ten_cents, numbers, per_record, scripted, shout};
use crate::support::{Env, Gate, Reply, Service};

#[test]
fn a_tool_loop_and_a_correction_both_stop_at_the_limit() {
    for reply in [Reply::call("calc", json!({"expression": "1"})), Reply::text("not JSON")] {
        let env = per_record(move |_| for_ten_cents(reply.clone()));
        let run = env.nanocode(&["--json", "--max-cost", "0.2", "--schema", "a", "Go"]).run();
        let result = run.assert_exit(5).result();
        assert_eq!(result["error"]["code"], "max_cost");
        assert_eq!(result["cost_usd"], 0.2);
        assert_eq!(env.server.requests().len(), 2);
    }
}

#[test]
fn an_answer_that_overspends_is_still_printed() {
    let env = scripted([for_ten_cents(Reply::text("Paid for"))]);
    env.nanocode(&["--max-cost", "0.01", "Go"]).run().assert_answer("Paid for");
}

#[test]
fn the_limit_is_for_all_records_together() {
    for jobs in [1, 4] {
        let env = per_record(|record| for_ten_cents(shout(record)));
        let run = env.nanocode(&["--each", &format!("-j{jobs}"), "--max-cost", "0.5", "Echo"]);
        let outcome = run.stdin(numbers(100)).run();
        outcome.assert_exit(5).assert_stdout(&numbers(outcome.stdout.lines().count()));
        outcome.assert_stderr_has("--max-cost");
        assert!((5..5 + jobs).contains(&env.server.requests().len()));
    }
}

#[test]
fn a_retry_does_not_start_once_another_record_has_spent_the_limit() {
    let [first, second] = [Gate::default(), Gate::default()];
    let paid = for_ten_cents(Reply::text("Paid for")).stalled(&first);
    let broken = Reply::text("Half").stalled(&second).broken_off();
    let env = per_record(move |record| if record == "1" { paid.clone() } else { broken.clone() });
    let run = env.nanocode(&["--each", "-j2", "--max-cost", "0.1", "Echo"]);
    let running = run.stdin(numbers(2)).spawn();
    second.wait_until_reached();
    first.release();
    running.stdout.wait_for("Paid for\n");
    second.release();
    running.finish().assert_exit(5).assert_stderr_has("--max-cost");
    assert_eq!(env.server.requests().len(), 2);
}

#[test]
fn failed_records_count_too() {
    let env = per_record(|record| for_ten_cents(shout(record).cut_off()));
    let run = env.nanocode(&["--each", "-j1", "--max-cost", "0.2", "Echo"]).stdin(numbers(9));
    run.run().assert_exit(5).assert_stdout("\n\n");
}

#[test]
fn with_a_cache_each_run_spends_its_limit_on_new_records() {
    let env = per_record(|record| for_ten_cents(shout(record)));
    let options = ["--each", "-j1", "--cache", "cache", "--max-cost", "0.2", "Echo"];
    for (code, answered) in [(5, 2), (5, 4), (0, 5)] {
        let run = env.nanocode(&options).stdin(numbers(5)).run();
        run.assert_exit(code).assert_stdout(&numbers(answered));
    }
}

#[test]
fn an_unknown_price_is_refused_up_front_until_a_config_gives_it() {
    let env = Env::new(Service::Anthropic);
    let run =
        || env.nanocode(&["--json", "-m", "claude-unheard-of", "--max-cost", "1", "Go"]).run();
    run().assert_exit(2).assert_stderr_has("price");
    env.write_user_config("[models.claude-unheard-of]\ninput-price = 1\noutput-price = 3\n");
    env.server.script([for_ten_cents(Reply::text("Hi"))]);
    assert_eq!(run().assert_exit(0).result()["cost_usd"], 0.03);
}

#[test]
fn a_limit_that_is_no_amount_is_refused() {
    let env = scripted([]);
    for limit in ["--max-cost=-1", "--max-cost=NaN", "--max-cost=lots"] {
        env.nanocode(&[limit, "Go"]).run().assert_failure(2, "--max-cost");
    }
}
