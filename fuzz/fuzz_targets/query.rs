//! A file of queries, against a model that has one of everything that a query can name.
#![no_main]

use libfuzzer_sys::fuzz_target;
use mendbench_automata::{Model, split_query_file};

const MODEL: &str = r#"<nta><declaration>const int N = 2; typedef int[0,N-1] id_t; clock x; double d; bool b; int a[N];
struct { int m; double r; } s; int f(int n) { return n + 1; }</declaration>
<template><name>T</name><parameter>const id_t id</parameter><declaration>clock y; int v;</declaration>
<location id="a"><name>A</name><label kind="invariant">y &lt;= 3</label></location>
<location id="b"><name>B</name></location><init ref="a"/>
<transition><source ref="a"/><target ref="b"/></transition></template><system>system T;</system></nta>"#;

fuzz_target!(|text: &str| {
    let mut model = Model::from_xml(MODEL, &[]).expect("the model is valid");
    for query in split_query_file(text) {
        let _ = model.query(&query.formula, query.line);
    }
});
