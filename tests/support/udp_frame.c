/* The least frame that carries a payload. search_cases.h declares it. */
#include <string.h>

#include "search_cases.h"

uint32_t udp_frame_headers(uint8_t *frame, uint32_t src_port, uint32_t dst_port, uint32_t payload_length) {
    const uint32_t fields[][2] = {{12, 0x0800},   {14, 0x4500},   {16, 28 + payload_length}, {22, 0x4011},
                                  {34, src_port}, {36, dst_port}, {38, 8 + payload_length}};
    memset(frame, 0, UDP_FRAME_HEADERS);
    for (size_t i = 0; i < PG_COUNT(fields); i++) {
        frame[fields[i][0]] = (uint8_t)(fields[i][1] >> 8);
        frame[fields[i][0] + 1] = (uint8_t)fields[i][1];
    }
    return UDP_FRAME_HEADERS + payload_length;
}
