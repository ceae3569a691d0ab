# tests/fuzz/run makes the seeds of elf_fuzz and cfi_fuzz from this. It is never run.
    .cfi_sections .eh_frame, .debug_frame
    .macro function name
    .globl \name
    .type \name, @function
\name:
    .cfi_startproc
    .endm
    .macro end_function name
    .cfi_endproc
    .size \name, . - \name
    .endm

    .text
    function root
    .cfi_undefined rip
    call _Z6framedi@plt
    call .Ltail
    end_function root

    function _Z6framedi
    push %rbp
    .cfi_def_cfa_offset 16
    .cfi_offset rbp, -16
    mov %rsp, %rbp
    .cfi_def_cfa_register rbp
    .cfi_remember_state
    sub $32, %rsp
    .cfi_register rbx, r12
    call *free@GOTPCREL(%rip)
    .cfi_restore_state
    ret
    end_function _Z6framedi

    function tail
.Ltail:
    # The CFA is the word at rbp - 8, and rbx is saved at rbp + 16 / 2.
    .cfi_escape 0x0f, 3, 0x76, 0x78, 0x06
    .cfi_escape 0x10, 3, 6, 0x76, 0, 0x40, 0x32, 0x1b, 0x22
    jmp malloc@plt
    end_function tail

    function restorer
    .cfi_signal_frame
    .cfi_offset rax, -24
    syscall
    end_function restorer

    .data
    .type lock, @object
lock:
    .quad 0
    .size lock, 8
