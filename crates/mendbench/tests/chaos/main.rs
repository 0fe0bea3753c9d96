//! `mendbench chaos`, on experiments and loopback servers that the tests make.

mod differential;
mod input;
mod kubernetes;
mod lab;
mod pipelines;
mod recovery;
mod safety;
#[allow(dead_code, reason = "other test programs use the rest")]
#[path = "../cli/support.rs"]
mod support;
mod verdicts;
