package e2e

import (
	"net"
	"strings"
	"testing"
)

func TestBadInputGetsOneMessageAndSendsNothing(t *testing.T) {
	t.Parallel()
	server := bare(t, reply)
	host := strings.TrimPrefix(server.URL, "http://")
	for line, message := range map[string]string{
		"bench --base-url URL --request-rate -1":                                 "above 0",
		"bench --base-url URL --request-rate nan":                                "above 0",
		"bench --base-url URL --num-prompts 0":                                   "at least 1",
		"bench --base-url URL --goodput itl:5":                                   "itl",
		"bench --base-url URL --goodput ttft:-5":                                 "ttft",
		"bench --base-url URL --reqest-rate 5":                                   "--request-rate",
		"bench --base-url URL --header hunter2":                                  "KEY=VALUE",
		"bench --base-url URL --engine nope":                                     "nope",
		"bench --base-url URL --agents 2":                                        "--listen",
		"bench --base-url URL --local-agents 0":                                  "no agent",
		"bench --base-url URL --ramp-up-strategy linear":                         "--ramp-up-start-rps",
		"bench --base-url URL#hunter2":                                           "fragment",
		"sweep --arm a=URL --arm-key a=hunter2":                                  "not set",
		"sweep --arm a=URL --arm-header b=K:hunter2":                             "no arm",
		"capacity --arm a=URL":                                                   "--goodput",
		"capacity --arm a=URL --goodput ttft:5 --precision 3":                    "such as 3%",
		"bench --base-url http://me:hunter2@" + host:                             "credentials",
		"sweep --arm a=URL --rates 5 -2":                                         "above 0",
		"sweep --arm a=URL --rates inf":                                          "finite",
		"sweep --arm a=URL --rates five":                                         "not a number",
		"sweep --arm a=URL --arm a=URL":                                          "two arms",
		"sweep --arm a=URL --max-concurrency 4":                                  "--allow-closed-loop",
		"sweep --arm a=URL --attainment 90":                                      "at most 1",
		"sweep --arm a=URL --flush sometimes":                                    "auto, require or off",
		"sweep --arm a=URL --model b=x":                                          "no --arm",
		"sweep --rates 5":                                                        "--arm",
		"sweep --arm a=URL --listen 127.0.0.1:0 --agents 1 --join-timeout 200ms": "0 of 1 agents",
	} {
		t.Run(strings.Fields(line)[0]+"/"+message, func(t *testing.T) {
			t.Parallel()
			p := loadline(t, 2, "%s", strings.ReplaceAll(line, "URL", server.URL))
			says(t, p.Err(), message)
			if strings.Count(p.Err(), "loadline: ") != 1 || p.Out() != "" || strings.Contains(p.Err(), "hunter2") || len(server.requests(anything)) > 0 {
				t.Error(p)
			}
		})
	}
}

func TestAnEngineThatIsDownIsFailedWithAReceipt(t *testing.T) {
	t.Parallel()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	// Nothing listens on the local port of an open connection, and no other test can take it.
	holder, err := net.Dial("tcp", listener.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	defer holder.Close()
	got := bench(t, 1, "http://"+holder.LocalAddr().String(), "")
	says(t, got.printed, "FAILED", holder.LocalAddr().String())
	if got.Loadline.State != "FAILED" || len(got.Loadline.Reasons) != 1 || got.MeanE2EL != nil || reportOf(t, got.dir).State != "FAILED" {
		t.Errorf("got %+v", got)
	}
}
