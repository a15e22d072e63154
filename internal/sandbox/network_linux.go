package sandbox

import (
	"errors"
	"fmt"
	"net/netip"
	"os"
	"slices"

	"golang.org/x/sys/unix"
)

const (
	hostName     = "sandbox"
	resolverHost = "127.0.0.53"
)

func loopback(port int) netip.AddrPort {
	return netip.AddrPortFrom(netip.AddrFrom4([4]byte{127, 0, 0, 1}), uint16(port))
}

// listenAddresses lists each of the spec's once.
func listenAddresses(spec *Spec) []string {
	var addresses []string
	for _, port := range spec.Listen {
		addresses = append(addresses, loopback(port).String())
	}
	for _, address := range spec.ListenAt {
		addresses = append(addresses, address.String())
	}
	slices.Sort(addresses)
	return slices.Compact(addresses)
}

// adopt turns a socket from init into one of package net.
func adopt[T any](fd int, convert func(*os.File) (T, error)) (T, error) {
	file := os.NewFile(uintptr(fd), "socket")
	defer file.Close()
	return convert(file)
}

// openNetwork sends a listener on each address out.
// The supervisor serves them, so no relay runs inside.
func openNetwork(p *plan) error {
	for i, address := range p.listen {
		err := sendSocket(reportListener, unix.SOCK_STREAM, address)
		if errors.Is(err, unix.EADDRNOTAVAIL) {
			err = errors.Join(addAddress(i, netip.MustParseAddrPort(address).Addr()), sendSocket(reportListener, unix.SOCK_STREAM, address))
		}
		if err != nil {
			return fmt.Errorf("cannot listen on %s in the sandbox: %w", address, err)
		}
	}
	if p.resolver {
		if err := sendSocket(reportResolver, unix.SOCK_DGRAM, resolverHost+":53"); err != nil {
			return fmt.Errorf("cannot serve names in the sandbox: %w", err)
		}
	}
	report{kind: reportControl, subject: LayerNetwork, text: "a private loopback and no other interface"}.send()
	report{kind: reportListening}.send()
	return nil
}

func raiseLoopback() error {
	if err := unix.Sethostname([]byte(hostName)); err != nil {
		return unavailable(LayerNamespaces, "set the host name", err)
	}
	err := configure("lo", unix.SIOCSIFFLAGS, func(r *unix.Ifreq) { r.SetUint16(unix.IFF_UP | unix.IFF_LOOPBACK | unix.IFF_RUNNING) })
	if err != nil {
		return unavailable(LayerNetwork, "bring up the loopback", err)
	}
	return nil
}

// addAddress gives the loopback one more address, and not its neighbours.
func addAddress(number int, address netip.Addr) error {
	alias := fmt.Sprint("lo:", number)
	return errors.Join(
		configure(alias, unix.SIOCSIFADDR, func(r *unix.Ifreq) { _ = r.SetInet4Addr(address.AsSlice()) }),
		configure(alias, unix.SIOCSIFNETMASK, func(r *unix.Ifreq) { _ = r.SetInet4Addr([]byte{255, 255, 255, 255}) }))
}

func configure(device string, operation uint, fill func(*unix.Ifreq)) error {
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer closeAll(socket)
	request, err := unix.NewIfreq(device)
	if err != nil {
		return err
	}
	fill(request)
	return unix.IoctlIfreq(socket, operation, request)
}

func sendSocket(kind reportKind, socketType int, address string) error {
	at, err := netip.ParseAddrPort(address)
	if err != nil || !at.Addr().Is4() {
		return unix.EAFNOSUPPORT
	}
	socket, err := unix.Socket(unix.AF_INET, socketType|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer closeAll(socket)
	if err := unix.Bind(socket, &unix.SockaddrInet4{Port: int(at.Port()), Addr: at.Addr().As4()}); err != nil {
		return err
	}
	if socketType == unix.SOCK_STREAM {
		if err := unix.Listen(socket, unix.SOMAXCONN); err != nil {
			return err
		}
	}
	report{kind: kind, subject: address}.send(socket)
	return nil
}
