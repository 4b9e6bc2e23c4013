//! No bytes make the parser, the format checks or any accessor panic.
#![no_main]

use bromo_runtime::classfile::{ClassFile, ParseOptions};
use std::hint::black_box;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    for (check, strict_names) in [(true, true), (true, false), (false, false)] {
        if let Ok(file) = ClassFile::parse(bytes, ParseOptions { check, strict_names, max_major: 69, preview: true }) {
            read_everything(&file);
        }
    }
});

fn read_everything(file: &ClassFile) {
    let pool = &file.pool;
    for index in 0..=pool.len() as u16 {
        black_box((pool.utf8(index), pool.member(index), pool.signature(index), file.bootstrap_method(index)));
    }
    black_box((file.name(), file.super_name(), file.source_file(), file.enclosing_method(), file.record_components()));
    black_box((file.nest_host(), file.nest_members().last(), file.permitted_subclasses(), file.inner_classes().last()));
    for member in file.fields.iter().chain(&file.methods) {
        black_box((member.constant_value(pool), member.exceptions(pool).last(), member.has_annotation(pool, "LA;")));
        if let Some(code) = member.code() {
            black_box((code.handlers().last(), code.line_at(pool, 1), code.local_name(pool, 0, 1)));
        }
    }
}
