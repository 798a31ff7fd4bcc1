/* RTP (RFC 3550): two cameras that never stop, and the tour's call. */
#include "scripts.h"

#include "portglow/base/text.h"

enum { VOICE_VLAN = 40, CALLERS = 4, VOICE_PORT = 16384, VIDEO_PORT = 24576, PCMU = 0, VIDEO = 96 };

static void rtp_packet(pg_conversation *conv, pg_party side, uint32_t type, uint32_t sequence, uint32_t clock,
                       uint32_t size) {
    pg_payload_put(&conv->payload, "80 B W L WW", type, sequence, clock, conv->ports[side],
                   conv->ports[!side]);
    conv->payload.noise = size;
    pg_conversation_udp(conv, side);
}

/* Pictures have a fixed number of packets, so that sequence numbers follow from the conversation's number. */
static void picture(pg_conversation *conv, pg_party side, uint32_t packets, uint32_t size) {
    for (uint32_t packet = 0; packet < packets; packet++) {
        const uint32_t marker = packet + 1 == packets ? 0x80 : 0;
        rtp_packet(conv, side, VIDEO | marker, conv->number * packets + packet,
                   conv->number * PG_DEMO_VIDEO_PERIOD * 90,
                   pg_conversation_random(conv, size * 3 / 4, size));
        pg_conversation_pause(conv, 100, 900);
    }
}

void pg_demo_camera(pg_conversation *conv) {
    for (uint32_t camera = 0; camera < 2; camera++) {
        pg_conversation_set_ends(conv, PG_DEVICES(120 + camera), PG_STORAGE, 5004 + 2 * camera);
        conv->ports[PG_CLIENT] = (uint16_t)(30000 + 2048 * camera);
        conv->vlan = 30;
        picture(conv, PG_CLIENT, 1, 700);
    }
}

static void join_call(pg_conversation *conv, uint32_t caller, uint32_t first_port) {
    pg_conversation_set_ends(conv, PG_PHONES(140 + caller), PG_EXCHANGE, first_port + 1026 * caller);
    conv->ports[PG_CLIENT] = (uint16_t)(first_port + 4096 + 770 * caller);
    conv->vlan = VOICE_VLAN;
}

void pg_demo_voice(pg_conversation *conv) {
    for (uint32_t caller = 0; caller < CALLERS; caller++) {
        join_call(conv, caller, VOICE_PORT);
        for (pg_party side = PG_CLIENT; side <= PG_SERVER; side++) {
            rtp_packet(conv, side, PCMU, conv->number, conv->number * 160, 160);
            pg_conversation_pause(conv, 1500, 2200);
        }
    }
}

void pg_demo_video(pg_conversation *conv) {
    for (uint32_t caller = 0; caller < CALLERS; caller++) {
        join_call(conv, caller, VIDEO_PORT);
        picture(conv, PG_CLIENT, 3, 1100);
        picture(conv, PG_SERVER, 3, 1100);
    }
}

static void sip_message(pg_conversation *conv, pg_party side, const char *first_line, const char *method,
                        const pg_payload *offer) {
    const uint32_t phone = conv->hosts[PG_CLIENT] & 0xff;
    pg_payload_print(&conv->payload,
                     "%s\r\nVia: SIP/2.0/UDP 10.0.40.%u;branch=z9hG4bK%s\r\n"
                     "From: <sip:%u@lab.example>;tag=%u\r\nTo: <sip:standup@lab.example>\r\n"
                     "Call-ID: standup-%u@lab.example\r\nCSeq: %u %s\r\n%sContent-Length: %u\r\n\r\n%.*s",
                     first_line, phone, method, phone, phone, phone, conv->number + 1, method,
                     offer->size ? "Content-Type: application/sdp\r\n" : "", offer->size, (int)offer->size,
                     (const char *)offer->bytes);
    pg_conversation_udp(conv, side);
    pg_conversation_await_reply(conv);
}

static void describe_media(pg_conversation *conv, uint32_t caller, pg_party side, pg_payload *offer) {
    join_call(conv, caller, VOICE_PORT);
    const uint32_t host = conv->hosts[side], port = conv->ports[side];
    const pg_label address =
        pg_format("%u.%u.%u.%u", host >> 24, host >> 16 & 0xff, host >> 8 & 0xff, host & 0xff);
    pg_payload_print(offer,
                     "v=0\r\no=- 1 1 IN IP4 %s\r\ns=-\r\nc=IN IP4 %s\r\nt=0 0\r\n"
                     "m=audio %u RTP/AVP 0\r\nm=video %u RTP/AVP 96\r\na=rtpmap:96 AV1/90000\r\n",
                     address.text, address.text, port, port + VIDEO_PORT - VOICE_PORT);
}

/* The first conversation opens the call, and the second ends it. */
void pg_demo_sip(pg_conversation *conv) {
    const pg_payload nothing = {0};
    for (uint32_t caller = 0; caller < CALLERS; caller++) {
        pg_payload offer = {0}, answer = {0};
        describe_media(conv, caller, PG_CLIENT, &offer);
        describe_media(conv, caller, PG_SERVER, &answer);
        conv->ports[PG_CLIENT] = conv->ports[PG_SERVER] = 5060;
        if (conv->number == 0) {
            sip_message(conv, PG_CLIENT, "INVITE sip:standup@lab.example SIP/2.0", "INVITE", &offer);
            sip_message(conv, PG_SERVER, "SIP/2.0 200 OK", "INVITE", &answer);
            sip_message(conv, PG_CLIENT, "ACK sip:standup@lab.example SIP/2.0", "ACK", &nothing);
        } else {
            sip_message(conv, PG_CLIENT, "BYE sip:standup@lab.example SIP/2.0", "BYE", &nothing);
            sip_message(conv, PG_SERVER, "SIP/2.0 200 OK", "BYE", &nothing);
        }
    }
}
