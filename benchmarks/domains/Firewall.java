import java.util.EnumSet;
import java.util.List;
import java.util.Optional;
import java.util.Random;
import java.util.Set;
import java.util.function.LongSupplier;

/** Filters packets by an access list that was parsed from text, with a stream and an Optional. Root: an instance field. */
public final class Firewall implements LongSupplier {
    enum Protocol { TCP, UDP, ICMP }

    enum Verdict { ACCEPT, REJECT, DROP }

    record Packet(Protocol protocol, int source, int destination, int port) {}

    static final class Network {
        private final int address;
        private final int prefix;

        Network(String cidr) {
            String[] parts = cidr.split("[./]");
            int bits = 0;
            for (int i = 0; i < 4; i++) {
                bits = bits << 8 | Integer.parseInt(parts[i]);
            }
            address = bits;
            prefix = Integer.parseInt(parts[4]);
        }

        boolean contains(int host) {
            return prefix == 0 || (host ^ address) >>> (32 - prefix) == 0;
        }
    }

    static final class Entry {
        private final Verdict verdict;
        private final Set<Protocol> protocols = EnumSet.noneOf(Protocol.class);
        private final Network from;
        private final Network to;
        private final int firstPort;
        private final int lastPort;

        Entry(String line) {
            String[] words = line.split(" ");
            verdict = Verdict.valueOf(words[0]);
            for (String name : words[1].split(",")) {
                protocols.add(Protocol.valueOf(name));
            }
            from = new Network(words[2]);
            to = new Network(words[3]);
            firstPort = Integer.parseInt(words[4]);
            lastPort = Integer.parseInt(words[5]);
        }

        boolean matches(Packet packet) {
            return protocols.contains(packet.protocol()) && from.contains(packet.source()) && to.contains(packet.destination())
                    && packet.port() >= firstPort && packet.port() <= lastPort;
        }

        Verdict verdict() {
            return verdict;
        }
    }

    private final List<Entry> entries = """
            DROP TCP,UDP,ICMP 203.0.113.0/24 0.0.0.0/0 0 65535
            ACCEPT TCP 0.0.0.0/0 10.1.0.0/16 443 443
            ACCEPT TCP 10.0.0.0/8 10.2.0.0/16 5432 5439
            REJECT TCP,UDP 0.0.0.0/0 10.2.0.0/16 0 1023
            ACCEPT UDP 10.0.0.0/8 0.0.0.0/0 53 53
            ACCEPT ICMP 192.168.0.0/16 10.0.0.0/8 0 65535
            """.lines().map(Entry::new).toList();
    private final Verdict policy = Verdict.DROP;
    private final Packet[] packets = packets();

    @Override
    public long getAsLong() {
        long checksum = 0;
        for (Packet packet : packets) {
            checksum = checksum * 31 + firstMatch(packet).map(Entry::verdict).orElse(policy).ordinal();
        }
        return checksum;
    }

    private Optional<Entry> firstMatch(Packet packet) {
        return entries.stream().filter(entry -> entry.matches(packet)).findFirst();
    }

    static Packet[] packets() {
        Random random = new Random(63);
        int[] networks = {0x0a010000, 0x0a010000, 0x0a020000, 0x0a030000, 0xc0a80000, 0xcb007100, 0x08080000};
        int[] ports = {443, 443, 443, 5432, 53, 22, 8080};
        Packet[] packets = new Packet[40_000 * Integer.getInteger("scale", 1)];
        for (int i = 0; i < packets.length; i++) {
            Protocol protocol = Protocol.values()[Math.max(0, random.nextInt(8) - 5)];
            int source = networks[random.nextInt(7)] + random.nextInt(256);
            packets[i] = new Packet(protocol, source, networks[random.nextInt(4)] + random.nextInt(256), ports[random.nextInt(7)]);
        }
        return packets;
    }
}
