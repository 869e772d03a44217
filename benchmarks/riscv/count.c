/* A qemu plugin that writes how often each instruction ran, as lines of "address count".
 * Its one argument is out=FILE. Debian ships no header for plugins, hence the declarations. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

size_t qemu_plugin_tb_n_insns(const void *block);
void *qemu_plugin_tb_get_insn(const void *block, size_t index);
uint64_t qemu_plugin_insn_vaddr(const void *instruction);
void qemu_plugin_register_vcpu_tb_trans_cb(uint64_t id, void (*)(uint64_t, void *));
void qemu_plugin_register_vcpu_tb_exec_cb(void *block, void (*)(unsigned, void *), int, void *);
void qemu_plugin_register_atexit_cb(uint64_t id, void (*)(uint64_t, void *), void *);

int qemu_plugin_version = PLUGIN_VERSION;

static struct block {
    struct block *next;
    uint64_t runs;
    size_t length;
    uint64_t addresses[];
} *blocks;

static void executed(unsigned cpu, void *block) { ((struct block *)block)->runs++; }

static void translated(uint64_t id, void *theirs) {
    size_t length = qemu_plugin_tb_n_insns(theirs);
    struct block *block = malloc(sizeof *block + length * sizeof *block->addresses);
    *block = (struct block){blocks, 0, length};
    for (size_t i = 0; i < length; i++)
        block->addresses[i] = qemu_plugin_insn_vaddr(qemu_plugin_tb_get_insn(theirs, i));
    blocks = block;
    qemu_plugin_register_vcpu_tb_exec_cb(theirs, executed, 0, block);
}

static void finished(uint64_t id, void *out) {
    for (struct block *block = blocks; block; block = block->next)
        for (size_t i = 0; i < block->length; i++)
            fprintf(out, "%" PRIx64 " %" PRIu64 "\n", block->addresses[i], block->runs);
    fclose(out);
}

int qemu_plugin_install(uint64_t id, const void *info, int argc, char **argv) {
    FILE *out = argc == 1 ? fopen(argv[0] + strlen("out="), "w") : NULL;
    if (!out)
        return 1;
    qemu_plugin_register_vcpu_tb_trans_cb(id, translated);
    qemu_plugin_register_atexit_cb(id, finished, out);
    return 0;
}
