import java.util.function.LongSupplier;

/** {@link Firewall} with the access list written out. */
public final class FirewallIdeal implements LongSupplier {
    private final Firewall.Packet[] packets = Firewall.packets();

    @Override
    public long getAsLong() {
        long checksum = 0;
        for (Firewall.Packet packet : packets) {
            checksum = checksum * 31 + verdict(packet.protocol(), packet.source(), packet.destination(), packet.port()).ordinal();
        }
        return checksum;
    }

    private static Firewall.Verdict verdict(Firewall.Protocol protocol, int source, int destination, int port) {
        if (source >>> 8 == 0xcb0071) {
            return Firewall.Verdict.DROP;
        }
        if (protocol == Firewall.Protocol.TCP && destination >>> 16 == 0x0a01 && port == 443) {
            return Firewall.Verdict.ACCEPT;
        }
        if (protocol == Firewall.Protocol.TCP && source >>> 24 == 10 && destination >>> 16 == 0x0a02 && port >= 5432 && port <= 5439) {
            return Firewall.Verdict.ACCEPT;
        }
        if (protocol != Firewall.Protocol.ICMP && destination >>> 16 == 0x0a02 && port >= 0 && port <= 1023) {
            return Firewall.Verdict.REJECT;
        }
        if (protocol == Firewall.Protocol.UDP && source >>> 24 == 10 && port == 53) {
            return Firewall.Verdict.ACCEPT;
        }
        if (protocol == Firewall.Protocol.ICMP && source >>> 16 == 0xc0a8 && destination >>> 24 == 10 && port >= 0 && port <= 65535) {
            return Firewall.Verdict.ACCEPT;
        }
        return Firewall.Verdict.DROP;
    }
}
