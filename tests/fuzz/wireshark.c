/* A filter in Wireshark's syntax. Whatever is offered for it is BPF. */
#include <assert.h>
#include <pcap/pcap.h>
#include <stdlib.h>
#include <string.h>

#include "portglow/packet/wireshark_filter.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    char *text = strndup((const char *)data, size);
    const pg_translation found = pg_wireshark_translate(text);
    pg_wireshark_explain(text, &(pg_error){0});
    free(text);
    if (!*found.bpf)
        return 0;
    pcap_t *handle = pcap_open_dead(DLT_EN10MB, 65535);
    struct bpf_program program;
    assert(pcap_compile(handle, &program, found.bpf, 0, 0) == 0);
    pcap_freecode(&program);
    pcap_close(handle);
    return 0;
}
