package sandbox

import (
	"encoding/binary"
	"net/netip"
	"os"
	"slices"
	"time"

	"golang.org/x/sys/unix"
)

// The kernel would turn a connection to an address that nothing serves away without
// a word. So init routes all TCP to the loopback and hands out a socket that sees each
// first packet. The supervisor notes it, and answers as the kernel would have.
// None of this holds the job in: its namespace has no other interface.

// openDials is called in init, once the loopback is up. On a kernel that lacks a part, dials just go unseen.
func openDials() {
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_RAW|unix.SOCK_CLOEXEC|unix.SOCK_NONBLOCK, unix.IPPROTO_TCP)
	if err != nil {
		return
	}
	defer closeAll(socket)
	const destination, tcpFlags, syn, ack = 16, 13, 0x02, 0x10
	firstPackets := []unix.SockFilter{
		{Code: unix.BPF_LD | unix.BPF_H | unix.BPF_ABS, K: destination},
		{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: 127 << 8, Jt: 5}, // 127.0.0.0/16 is the job's own business.
		{Code: unix.BPF_LDX | unix.BPF_B | unix.BPF_MSH},
		{Code: unix.BPF_LD | unix.BPF_B | unix.BPF_IND, K: tcpFlags},
		{Code: unix.BPF_ALU | unix.BPF_AND | unix.BPF_K, K: syn | ack},
		{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: syn, Jf: 1},
		{Code: unix.BPF_RET | unix.BPF_K, K: maxHeaders},
		{Code: unix.BPF_RET | unix.BPF_K},
	}
	program := &unix.SockFprog{Len: uint16(len(firstPackets)), Filter: &firstPackets[0]}
	if unix.SetsockoptSockFprog(socket, unix.SOL_SOCKET, unix.SO_ATTACH_FILTER, program) != nil ||
		unix.SetsockoptInt(socket, unix.IPPROTO_IP, unix.IP_HDRINCL, 1) != nil {
		return
	}
	report{kind: reportDials}.send(socket)
	routeTCPToLoopback()
}

// routeTCPToLoopback is `ip route add default dev lo src 127.0.0.1 table 1` and `ip rule add ipproto tcp
// table 1`. With a table of its own, UDP still fails at once, and no foreign address can be bound.
func routeTCPToLoopback() {
	const table, loopbackIndex, afterMainTable = 1, 1, 40000
	number := func(n uint32) [4]byte { return [4]byte(binary.NativeEndian.AppendUint32(nil, n)) }
	type attribute struct {
		unix.RtAttr
		value [4]byte
	}
	var requests []byte
	add := func(kind uint16, head unix.RtMsg, attributes ...attribute) {
		size := unix.SizeofNlMsghdr + unix.SizeofRtMsg + 8*len(attributes)
		requests = binary.NativeEndian.AppendUint32(requests, uint32(size))
		requests = binary.NativeEndian.AppendUint16(binary.NativeEndian.AppendUint16(requests, kind), unix.NLM_F_REQUEST|unix.NLM_F_CREATE)
		requests = append(requests, make([]byte, 8)...) // sequence and port
		requests = append(requests, unix.AF_INET, 0, 0, 0, table, head.Protocol, head.Scope, head.Type, 0, 0, 0, 0)
		for _, a := range attributes {
			requests = append(binary.NativeEndian.AppendUint16(binary.NativeEndian.AppendUint16(requests, a.Len), a.Type), a.value[:]...)
		}
	}
	add(unix.RTM_NEWROUTE, unix.RtMsg{Protocol: unix.RTPROT_BOOT, Scope: unix.RT_SCOPE_LINK, Type: unix.RTN_UNICAST},
		attribute{unix.RtAttr{Len: 8, Type: unix.RTA_OIF}, number(loopbackIndex)},
		attribute{unix.RtAttr{Len: 8, Type: unix.RTA_PREFSRC}, loopback(0).Addr().As4()})
	add(unix.RTM_NEWRULE, unix.RtMsg{Type: unix.FR_ACT_TO_TBL}, // A rule's header is laid out as a route's.
		attribute{unix.RtAttr{Len: 8, Type: unix.FRA_PRIORITY}, number(afterMainTable)},
		attribute{unix.RtAttr{Len: 5, Type: unix.FRA_IP_PROTO}, [4]byte{unix.IPPROTO_TCP}})
	if socket, err := unix.Socket(unix.AF_NETLINK, unix.SOCK_RAW|unix.SOCK_CLOEXEC, unix.NETLINK_ROUTE); err == nil {
		_, _ = unix.Write(socket, requests)
		closeAll(socket)
	}
}

const (
	ipHeader = 20
	// maxHeaders is the longest IP header, and the 8 bytes of TCP's that ICMP quotes.
	maxHeaders = 60 + 8
)

// dials is the supervisor's end.
type dials struct {
	socket  *os.File
	served  []netip.AddrPort
	refused func(netip.AddrPort)
	done    chan struct{}
}

func watchDials(socket int, spec *Spec) *dials {
	d := &dials{socket: os.NewFile(uintptr(socket), "dials"), served: spec.ListenAt, refused: spec.Refused, done: make(chan struct{})}
	go func() {
		defer close(d.done)
		if conn, err := d.socket.SyscallConn(); err == nil {
			_ = conn.Read(func(uintptr) (done bool) { d.answerWaiting(socket); return false })
		}
		d.answerWaiting(socket)
	}()
	return d
}

func (d *dials) answerWaiting(socket int) {
	var packet [maxHeaders]byte
	for {
		n, err := unix.Read(socket, packet[:])
		if err != nil {
			return
		}
		tcp := int(packet[0]&0x0f) * 4
		if n < tcp+8 {
			continue
		}
		to := netip.AddrPortFrom(netip.AddrFrom4([4]byte(packet[16:])), binary.BigEndian.Uint16(packet[tcp+2:]))
		if d.refused != nil && !slices.Contains(d.served, to) {
			d.refused(to)
		}
		// The kernel answers for the addresses that the loopback has.
		if !to.Addr().IsLoopback() && !slices.ContainsFunc(d.served, func(a netip.AddrPort) bool { return a.Addr() == to.Addr() }) {
			from := [4]byte(packet[12:])
			_ = unix.Sendto(socket, unreachable(from, packet[:tcp+8]), 0, &unix.SockaddrInet4{Addr: from})
		}
	}
}

// unreachable is ICMP's "net unreachable" (RFC 792) about a packet. The kernel completes its IP header.
func unreachable(to [4]byte, headers []byte) []byte {
	const version4, hops, destinationUnreachable = 0x45, 64, 3
	packet := slices.Concat([]byte{0: version4, 8: hops, 9: unix.IPPROTO_ICMP, 15: 0}, to[:], []byte{0: destinationUnreachable, 7: 0}, headers)
	var sum uint32
	for word := range slices.Chunk(packet[ipHeader:], 2) {
		sum += uint32(binary.BigEndian.Uint16(word))
	}
	sum = sum>>16 + sum&0xffff
	binary.BigEndian.PutUint16(packet[ipHeader+2:], ^uint16(sum+sum>>16))
	return packet
}

// close returns once every dial of a dead sandbox has been passed on.
func (d *dials) close() {
	if d != nil {
		_ = d.socket.SetReadDeadline(time.Unix(1, 0))
		<-d.done
		_ = d.socket.Close()
	}
}
