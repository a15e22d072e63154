package main

import (
	"bufio"
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// probe is the client that runs inside a sandbox, ours or the peer's. It prints one figure.
func probe(kind string, args []string) {
	start := time.Now()
	switch kind {
	case "download":
		const size = 1_000_000_000
		fetch(args[0], size, make([]byte, 1<<20))
		fmt.Println(size / 1e6 / time.Since(start).Seconds())
	case "connections":
		const count = 1000
		for range count {
			fetch(args[0], 1, make([]byte, 1))
		}
		fmt.Println(count / time.Since(start).Seconds())
	case "model":
		printMedian(modelCall())
	case "mcp":
		printMedian(mcpCall(args[0]))
	default:
		log.Fatalf("no probe is called %s", kind)
	}
}

// fetch reads that many bytes from the address, through a tunnel of the sandbox's proxy.
func fetch(address string, size int, buffer []byte) {
	proxy := must(url.Parse(os.Getenv("HTTPS_PROXY")))
	conn := must(net.Dial("tcp", strings.Replace(proxy.Host, "localhost", "127.0.0.1", 1)))
	defer conn.Close()
	request := &http.Request{Method: http.MethodConnect, URL: &url.URL{Opaque: address}, Host: address, Header: http.Header{}}
	if password, has := proxy.User.Password(); has {
		request.Header.Set("Proxy-Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(proxy.User.Username()+":"+password)))
	}
	check(request.Write(conn))
	if response := must(http.ReadResponse(bufio.NewReader(conn), request)); response.StatusCode != http.StatusOK {
		log.Fatalf("the proxy answered %s", response.Status)
	}
	must(fmt.Fprint(conn, size))
	for size > 0 {
		size -= must(conn.Read(buffer))
	}
}

func printMedian(call func()) {
	fmt.Println(race(501, func() float64 {
		start := time.Now()
		call()
		return time.Since(start).Seconds() * 1000
	})[0])
}

func modelCall() func() {
	body := fmt.Sprintf(`{"model": "claude-sonnet-4-5", "max_tokens": 100, "stream": true, "messages": [{"role": "user", "content": %q}]}`,
		strings.Repeat("some words", 5000))
	return func() {
		request := must(http.NewRequest(http.MethodPost, os.Getenv("ANTHROPIC_BASE_URL")+"/v1/messages", strings.NewReader(body)))
		request.Header.Set("Content-Type", "application/json")
		request.Header.Set("X-Api-Key", os.Getenv("ANTHROPIC_API_KEY"))
		response := must(http.DefaultClient.Do(request))
		defer response.Body.Close()
		if answer := must(io.ReadAll(response.Body)); response.StatusCode != http.StatusOK {
			log.Fatalf("the model answered %s: %s", response.Status, answer)
		}
	}
}

func mcpCall(tool string) func() {
	var file struct {
		Servers map[string]struct{ URL string } `json:"mcpServers"`
	}
	check(json.Unmarshal(must(os.ReadFile(os.Getenv("RUNWARRANT_MCP"))), &file))
	ctx := context.Background()
	client := mcp.NewClient(&mcp.Implementation{Name: "bench"}, nil)
	session := must(client.Connect(ctx, &mcp.StreamableClientTransport{Endpoint: file.Servers["tracker"].URL}, nil))
	calls := 0
	return func() {
		calls++ // The gateway would answer a repeated write itself.
		if must(session.CallTool(ctx, &mcp.CallToolParams{Name: tool, Arguments: map[string]string{"text": fmt.Sprint("call ", calls)}})).IsError {
			log.Fatal("the call failed")
		}
	}
}
