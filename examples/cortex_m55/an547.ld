/* The NPU reaches SRAM and DDR, but neither of the tightly coupled memories. */
MEMORY {
    ITCM  (rx) : ORIGIN = 0x00000000, LENGTH = 512K
    DTCM  (rw) : ORIGIN = 0x20000000, LENGTH = 512K
    SRAM  (rw) : ORIGIN = 0x21000000, LENGTH = 4M
    FLASH (rx) : ORIGIN = 0x28000000, LENGTH = 8M
    DDR   (rw) : ORIGIN = 0x60000000, LENGTH = 256M
}

ENTRY(reset)

SECTIONS {
    .vectors : { KEEP(*(.vectors)) } > ITCM
    .weights : { *(.weights) } > DDR
    .arena (NOLOAD) : { *(.bss.arena) } > SRAM

    .text : { *(.text .text.*) } > FLASH
    .rodata : { *(.rodata .rodata.*) } > FLASH
    .ARM.extab : { *(.ARM.extab*) } > FLASH
    .ARM.exidx : { __exidx_start = .; *(.ARM.exidx*) __exidx_end = .; } > FLASH
    .data : ALIGN(4) { data_start = .; *(.data .data.*) . = ALIGN(4); data_end = .; } > DTCM AT > FLASH
    .bss (NOLOAD) : ALIGN(4) { bss_start = .; *(.bss .bss.* COMMON) . = ALIGN(4); bss_end = .; } > DTCM

    data_image = LOADADDR(.data);
    stack_top = ORIGIN(DTCM) + LENGTH(DTCM);
}
