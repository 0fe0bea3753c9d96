//! Files as other tools write them, from the command line.

#[allow(dead_code, reason = "other test programs use the rest")]
#[path = "../cli/support.rs"]
mod support;

use support::{Sandbox, number};

#[test]
fn overlapping_incidents_keep_a_component_down_until_the_last_ends() {
    let sandbox = Sandbox::with_study(
        "subject: { architecture: { components: { api: {} }, failures: { outage: 1 }, repairs: { wait: { fixes: [outage], takes: logged } } } }
environments: { day: { replay: log.csv } }
duration: 24h
runs: 2",
    );
    for minutes in ["0,120\n600,840", "0,360\n60,120", "0,6\n1,360", "0,100\n50,200\n60,70\n150,360"] {
        sandbox.write("log.csv", format!("start_min,end_min\n{minutes}"));
        let summary = sandbox.json(&["run", "study.yaml"]);
        assert_eq!(number(&summary["cells"][0]["measures"]["availability"]["mean"]), 0.75, "{minutes}");
    }
}

#[test]
fn report_takes_the_decimal_mark_and_says_what_it_read() {
    let sandbox = Sandbox::new();
    sandbox.write("t.csv", "candidate;cost\na;1.200\nb;900\n");
    sandbox.run(&["report", "t.csv", "--minimize", "cost"]).exits(2).says(&["t.csv:2", "--decimal comma"]);
    let flags = ["report", "t.csv", "--minimize", "cost", "--decimal", "comma"];
    assert_eq!(sandbox.json(&flags)["recommendation"]["candidate"]["candidate"], "b");
    sandbox.run(&flags).says(&["2 rows of results", "measures in `cost`"]);
}
