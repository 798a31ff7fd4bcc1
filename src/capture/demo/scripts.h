/* Every kind of conversation. demo.c says when each runs. */
#pragma once

#include "conversation.h"

/* background.c */
pg_demo_script pg_demo_arp, pg_demo_neighbour, pg_demo_ping, pg_demo_dns, pg_demo_mdns, pg_demo_announcement,
    pg_demo_ssdp, pg_demo_dhcp, pg_demo_ntp, pg_demo_syslog, pg_demo_snmp, pg_demo_stray;
/* Leaves the conversation's clock at the answer. */
void pg_demo_look_up(pg_conversation *conv, uint32_t client, const char *name, uint32_t address);

/* web.c */
pg_demo_script pg_demo_https, pg_demo_tls_service, pg_demo_http, pg_demo_scrape, pg_demo_beacon,
    pg_demo_portal, pg_demo_lookalike;
const char *pg_demo_site(pg_conversation *conv, uint32_t *address);
/* A workstation looks a site up, and the ends are set for its port 443. Returns the site's name. */
const char *pg_demo_visit_site(pg_conversation *conv);
#define PG_DEMO_VIDEO_SITE "video.stream.example"
#define PG_DEMO_VIDEO_SERVER PG_HOSTING(38) /* as pg_demo_site gives it; the next three are its too */

/* quic.c */
pg_demo_script pg_demo_http3, pg_demo_player_start, pg_demo_player;
enum { PG_DEMO_PLAYER_START_PERIOD = 4, PG_DEMO_PLAYERS_READY = 250 }; /* milliseconds */

/* office.c */
pg_demo_script pg_demo_ssh, pg_demo_typing, pg_demo_nfs, pg_demo_smb, pg_demo_database, pg_demo_sensor,
    pg_demo_diameter, pg_demo_ike, pg_demo_esp, pg_demo_wireguard;

/* media.c */
pg_demo_script pg_demo_camera, pg_demo_sip, pg_demo_voice, pg_demo_video;
enum { PG_DEMO_VOICE_PERIOD = 20, PG_DEMO_VIDEO_PERIOD = 40 }; /* milliseconds */

/* attacks.c */
pg_demo_script pg_demo_scan, pg_demo_flood;
enum { PG_DEMO_SCAN_PERIOD = 10, PG_DEMO_FLOOD_PERIOD = 1 };
