use super::*;
use crate::jit::listings::MachineCode;

/// `code` is in hexadecimal. Its calls take one argument.
fn polished(code: &str, block_starts: &[u32], kept: Kept) -> Option<Polished> {
    let bytes = Vec::from_iter(code.split_whitespace().map(|byte| u8::from_str_radix(byte, 16).unwrap()));
    polish(&bytes, block_starts, &|_| Some(Call { arguments: 1, kept }))
}

fn listed(polished: Polished) -> String {
    let listing = MachineCode(polished.bytes).to_string();
    Vec::from_iter(listing.lines().map(|line| line[8..].trim().replace(" ptr", ""))).join("; ")
}

#[track_caller]
fn check(code: &str, expected: &str) {
    assert_eq!(listed(polished(code, &[], Kept::Nothing).unwrap()), expected);
}

#[test]
fn the_watermarks_test_becomes_two_instructions() {
    // mov rcx, rsp; mov rdx, r15; mov rdx, [rdx + 8]; cmp rcx, rdx; jae; ret; ud2
    let code = "48 89 e1 4c 89 fa 48 8b 52 08 48 3b ca 0f 83 01 00 00 00 c3 0f 0b";
    check(code, "cmp rsp, qword [r15 + 8]; jae 7; ret; ud2");
}

#[test]
fn an_index_is_widened_only_if_its_upper_half_may_be_set() {
    // add esi, 1; mov ecx, esi; mov eax, [rdi + rcx * 4]; ret
    check("81 c6 01 00 00 00 89 f1 8b 04 8f c3", "add esi, 1; mov eax, dword [rdi + rsi*4]; ret");
    // The same with add rsi, 1, and with add si, 1.
    check("48 83 c6 01 89 f1 8b 04 8f c3", "add rsi, 1; mov ecx, esi; mov eax, dword [rdi + rcx*4]; ret");
    check("66 83 c6 01 89 f1 8b 04 8f c3", "add si, 1; mov ecx, esi; mov eax, dword [rdi + rcx*4]; ret");
}

#[test]
fn a_loops_way_back_counts_for_what_is_narrow() {
    // xor esi, esi; top: mov ecx, esi; add eax, [rdi + rcx]; dec rsi; jne top; ret
    let expected = "xor esi, esi; mov ecx, esi; add eax, dword [rdi + rcx]; dec rsi; jne 2; ret";
    check("31 f6 89 f1 03 04 0f 48 ff ce 75 f6 c3", expected);
    check("31 f6 89 f1 03 04 0f ff ce 75 f7 c3", "xor esi, esi; add eax, dword [rdi + rsi]; dec esi; jne 2; ret");
}

#[test]
fn a_copy_stays_if_its_original_changes() {
    // mov rcx, rdx; cqo; mov rax, [rcx]; ret
    check("48 89 d1 48 99 48 8b 01 c3", "mov rcx, rdx; cqo; mov rax, qword [rcx]; ret");
}

#[test]
fn a_call_reads_its_arguments_and_what_it_keeps_lives_on() {
    // mov rdi, r8; mov rsi, r9; mov r10, [rdi]; call r10; mov rax, rsi; ret
    let code = "4c 89 c7 4c 89 ce 4c 8b 17 41 ff d2 48 89 f0 c3";
    check(code, "mov rdi, r8; call qword [r8]; mov rax, rsi; ret");
    assert_eq!(polished(code, &[], Kept::Nothing).unwrap().end_of(12), Some(6));
    assert_eq!(listed(polished(code, &[], Kept::All).unwrap()), "mov rdi, r8; call qword [r8]; mov rax, r9; ret");
    // mov rdi, [rsi]; call rdi; ret
    check("48 8b 3e ff d7 c3", "mov rdi, qword [rsi]; call rdi; ret");
}

#[test]
fn a_jump_table_and_a_constant_move_with_the_code() {
    // mov rdx, rsi; lea rcx, [table]; movsxd rdx, [rcx + rdi * 4]; add rcx, rdx; jmp rcx; table; mov eax, [constant]; ret
    let code = "48 89 f2 48 8d 0d 09 00 00 00 48 63 14 b9 48 01 d1 ff e1 08 00 00 00 0e 00 00 00 8b 05 0f 00 00 00 c3
        00 00 00 00 00 00 00 00 00 00 00 00 00 00 2a 00 00 00";
    let bytes = polished(code, &[0, 27, 33], Kept::Nothing).unwrap().bytes;
    assert_eq!(bytes[..7], [0x48, 0x8d, 0x0d, 9, 0, 0, 0]);
    assert_eq!(bytes[16..], [8, 0, 0, 0, 14, 0, 0, 0, 0x8b, 5, 2, 0, 0, 0, 0xc3, 0xcc, 0x2a, 0, 0, 0]);
}

#[test]
fn a_tight_loop_comes_to_lie_in_one_line_and_a_far_jump_stays_long() {
    // jne end; 27 x inc eax; top: 3 x dec ecx; jne top; 40 x inc eax; end: ret
    let code = format!("0f 85 8e 00 00 00 {} ff c9 ff c9 ff c9 75 f8 {} c3", "ff c0 ".repeat(27), "ff c0 ".repeat(40));
    let polished = polished(&code, &[], Kept::Nothing).unwrap();
    assert_eq!(polished.start_of(60), 64);
    assert!(listed(polished).starts_with("jne 0x98;"));
}

#[test]
fn a_floating_point_constant_is_loaded() {
    // movabs rcx, 2.0; vmovq xmm1, rcx; ret
    let bytes = polished("48 b9 00 00 00 00 00 00 00 40 c4 e1 f9 6e c9 c3", &[], Kept::Nothing).unwrap().bytes;
    assert_eq!(bytes[..10], [0xc4, 0xe1, 0xf9, 0x6e, 0x0d, 7, 0, 0, 0, 0xc3]);
    assert_eq!(bytes[16..], 2f64.to_le_bytes());
}

#[test]
fn a_branch_over_a_jump_becomes_the_opposite_branch() {
    // top: dec eax; je end; jmp top; end: ret
    check("ff c8 74 02 eb fa c3", "dec eax; jne 0; ret");
}

#[test]
fn an_unknown_instruction_leaves_all_as_it_is() {
    // cpuid; ret
    assert!(polished("0f a2 c3 c3", &[], Kept::Nothing).is_none());
}
