// The counting loop that a user of libtins would write. Prints the packets, and those with ports.

#include <cstdint>
#include <cstdio>
#include <numeric>
#include <vector>

#include <tins/tins.h>

int main(int argc, char **argv) {
    if (argc != 2)
        return 2;
    std::vector<uint64_t> sources(2 * 65536), destinations(2 * 65536), lengths(65537);
    Tins::FileSniffer(argv[1]).sniff_loop([&](const Tins::PDU &frame) {
        lengths[std::min(frame.size(), 65536U)]++;
        if (const auto *udp = frame.find_pdu<Tins::UDP>())
            sources[udp->sport()]++, destinations[udp->dport()]++;
        else if (const auto *tcp = frame.find_pdu<Tins::TCP>())
            sources[65536 + tcp->sport()]++, destinations[65536 + tcp->dport()]++;
        return true;
    });
    std::printf("%llu packets, %llu with ports\n", std::accumulate(lengths.begin(), lengths.end(), 0ULL),
                std::accumulate(destinations.begin(), destinations.end(), 0ULL));
}
