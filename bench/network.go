package main

import (
	"fmt"
	"io"
	"net"
	"slices"
	"strconv"
	"strings"

	"github.com/runwarrant/runwarrant/internal/scripted"
	"github.com/runwarrant/runwarrant/internal/scripted/tracker"
)

// figure runs a command that prints one number last.
func figure(c command) func() float64 {
	return func() float64 {
		words := strings.Fields(c.output())
		return must(strconv.ParseFloat(words[len(words)-1], 64))
	}
}

func (b *bench) egress() {
	origin := must(net.Listen("tcp", "127.0.0.1:0"))
	defer origin.Close()
	go serveBytes(origin)
	address := origin.Addr().String()
	contract := b.file("egress.yaml", fmt.Sprintf("sandbox: {network: [%q]}\n", strings.Replace(address, "127.0.0.1", "localhost", 1)))
	for _, kind := range []struct{ probe, work, unit string }{
		{"download", "egress: throughput", "MB/s"},
		{"connections", "egress: new connections", "a second"},
	} {
		client := []string{"bench", "probe", kind.probe, address}
		rates := race(5,
			figure(in(b.large(), slices.Concat([]string{"runwarrant", "exec", "-f", contract, "--"}, client)...)),
			figure(in(b.small(), slices.Concat(b.srt(strconv.Quote(address)), client)...)))
		b.row(kind.work, fmt.Sprintf("%.0f %s", rates[0], kind.unit), fmt.Sprintf("sandbox-runtime: %.0f", rates[1]),
			share(rates[0]/rates[1]), "at least 2×", rates[0] >= 2*rates[1])
	}
}

// serveBytes answers each number that it is sent with that many bytes.
func serveBytes(listener net.Listener) {
	chunk := make([]byte, 1<<20)
	for {
		conn, err := listener.Accept()
		if err != nil {
			return
		}
		go func() {
			defer conn.Close()
			request := make([]byte, 32)
			n, _ := conn.Read(request)
			left, _ := strconv.Atoi(string(request[:n]))
			for err := error(nil); left > 0 && err == nil; left -= n {
				n, err = conn.Write(chunk[:min(left, len(chunk))])
			}
			_, _ = io.Copy(io.Discard, conn)
		}()
	}
}

// gateways runs the same client as a job's agent and straight against the server.
func (b *bench) gateways() {
	model := must(scripted.Start(scripted.Steps(scripted.Step{Text: "Hello."})))
	defer model.Close()
	server := must(tracker.Start(tracker.Options{}))
	defer server.Close()
	servers := "RUNWARRANT_MCP=" + b.file("mcp.json", fmt.Sprintf(`{"mcpServers": {"tracker": {"url": %q}}}`, server.URL))
	tools := fmt.Sprintf("mcp: {tracker: {url: %q, trusted: true, tools: {get_issue: read, add_comment: write}}}", server.URL)
	for _, kind := range []struct{ probe, work, contract string }{
		{"model", "model gateway: a streamed call of 50 kB", "limits: {tokens: 1000000000, cost_usd: 100000}"},
		{"mcp " + tracker.GetIssue, "MCP gateway: a read call", tools},
		{"mcp " + tracker.AddComment, "MCP gateway: a write call, synced to the journal first", tools},
	} {
		job := in(b.small(), "runwarrant", "run", b.contract("gateway", "bench probe "+kind.probe, kind.contract)).with(scripted.Env(model.URL)...)
		ms := race(3, func() float64 {
			job.output()
			return figure(in(b.dir, "sh", "-c", `cat "$(ls -dt "$RUNWARRANT_HOME"/runs/2*/ | head -n 1)agent.stdout"`))()
		}, figure(in(b.dir, strings.Fields("bench probe "+kind.probe)...).with(scripted.Env(model.URL)...).with(servers)))
		b.row(kind.work, fmt.Sprintf("%.2f ms", ms[0]), fmt.Sprintf("direct: %.2f ms", ms[1]), fmt.Sprintf("%+.2f ms", ms[0]-ms[1]), "under 1 ms more", ms[0]-ms[1] < 1)
	}
}
