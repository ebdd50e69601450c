package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"text/tabwriter"

	"github.com/loadline/loadline/internal/jsonio"
	"github.com/loadline/loadline/internal/plain"
	"github.com/loadline/loadline/internal/server"
	"github.com/loadline/loadline/internal/store"
	"github.com/loadline/loadline/results"
)

type runsCmd struct {
	Server string `required:"" placeholder:"URL" help:"The loadline serve to ask. LOADLINE_TOKEN holds its token."`

	List   runsListCmd   `cmd:"" help:"List the queue and the history, oldest first."`
	Show   runsShowCmd   `cmd:"" help:"Print a run's state, and its report if it has one."`
	Pull   runsPullCmd   `cmd:"" help:"Fetch a run's result folder, and verify it."`
	Cancel runsCancelCmd `cmd:"" help:"End a run. What it has measured is kept."`
	Resume runsResumeCmd `cmd:"" help:"Give a run the key that it lost when the service restarted."`
	Push   runsPushCmd   `cmd:"" help:"Add a result folder that was made elsewhere, once it verifies."`
}

func example(command string) string {
	return "Example:\n    loadline runs " + command + " --server http://127.0.0.1:7448"
}

const exampleID = "20260301-141500-k3f9ab"

func (*runsCmd) Help() string       { return example("list") }
func (*runsListCmd) Help() string   { return example("list --state active") }
func (*runsShowCmd) Help() string   { return example("show " + exampleID + " --wait") }
func (*runsPullCmd) Help() string   { return example("pull " + exampleID + " --out results") }
func (*runsCancelCmd) Help() string { return example("cancel " + exampleID) }
func (*runsResumeCmd) Help() string {
	return example("resume " + exampleID + " --arm-key vllm=VLLM_KEY")
}
func (*runsPushCmd) Help() string { return example("push results") }

// ProvideClient is how kong gives each subcommand its client.
func (cmd *runsCmd) ProvideClient(c *console) (*server.Client, error) { return c.client(cmd.Server) }

type runsListCmd struct {
	State  []string `type:"list" placeholder:"STATE" help:"Only runs in these states; also active or done."`
	Search string   `placeholder:"WORDS" help:"Only runs with these words in their names, arms, models or metadata."`
	Format string   `default:"text" enum:"text,json" help:"How to print them: ${enum}."`
}

func (cmd *runsListCmd) Run(ctx context.Context, c *console, client *server.Client) error {
	runs, err := client.List(ctx, url.Values{"state": cmd.State, "q": {cmd.Search}})
	switch {
	case err != nil:
		return err
	case cmd.Format == "json":
		return printJSON(c.stdout, server.List{Runs: runs, Total: len(runs)})
	case len(runs) == 0:
		fmt.Fprintln(c.stderr, "there are no such runs")
		return nil
	}
	table := tabwriter.NewWriter(c.stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "id\tstate\tkind\tname\tby\tresult")
	for _, run := range runs {
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\t%s\n", plain.Line(run.ID), run.State, run.Kind, plain.Line(run.Name), plain.Line(run.By), plain.Line(gist(run)))
	}
	return table.Flush()
}

// gist is what a run is doing, or what it came to.
func gist(run server.Run) string {
	if p := run.Progress; p != nil {
		return p.Title + ": " + p.What
	}
	var arms []string
	for _, arm := range run.Arms {
		arms = append(arms, arm.Name+" "+cmp.Or(arm.Answer, "has no figures."))
	}
	return cmp.Or(run.Reason, strings.Join(arms, " "))
}

func printJSON(w io.Writer, v any) error {
	data, err := jsonio.Indent(v)
	if err == nil {
		_, err = w.Write(data)
	}
	return err
}

func printRun(w io.Writer, run server.Run) {
	fmt.Fprintln(w, plain.Line(fmt.Sprintf("%s %s: %s", run.ID, run.State, gist(run))))
}

type runsShowCmd struct {
	ID     string `arg:"" help:"The run."`
	Wait   bool   `help:"Follow it to its end first, and exit with its code."`
	Format string `default:"text" enum:"text,json" help:"text, or json for the run as the API gives it."`
	Full   bool   `help:"Print every table and the provenance, and not only the answer."`
}

func (cmd *runsShowCmd) Run(ctx context.Context, c *console, client *server.Client) error {
	run, err := client.Run(ctx, cmd.ID)
	if err == nil && cmd.Wait && !run.Done {
		run, err = follow(ctx, client, cmd.ID, c.stderr)
	}
	if err == nil {
		err = cmd.print(ctx, c.stdout, client, run)
	}
	switch {
	case err != nil || !cmd.Wait:
		return err
	case run.State == server.Cancelled:
		return exitCode(exitInterrupted)
	}
	return exitFor(run.State)
}

func (cmd *runsShowCmd) print(ctx context.Context, w io.Writer, client *server.Client, run server.Run) error {
	if cmd.Format == "json" {
		return printJSON(w, run)
	}
	if !run.HasReport {
		printRun(w, run)
		return nil
	}
	fmt.Fprintf(w, "%s %s\n\n", plain.Line(run.ID), run.State)
	query := url.Values{"format": {"text"}}
	if cmd.Full {
		query.Set("full", "1")
	}
	return client.Report(ctx, w, run.ID, query)
}

type runsPullCmd struct {
	ID  string `arg:"" help:"The run."`
	Out string `placeholder:"DIR" help:"A new folder; by default one under loadline-results, named after the run."`
}

func (cmd *runsPullCmd) Run(ctx context.Context, c *console, client *server.Client) error {
	dir := cmp.Or(cmd.Out, filepath.Join("loadline-results", filepath.Base(cmd.ID)))
	if entries, _ := os.ReadDir(dir); len(entries) > 0 {
		return fmt.Errorf("%s is not empty; name a new folder with --out", dir)
	}
	run, err := client.Run(ctx, cmd.ID)
	if err == nil {
		err = client.Pull(ctx, cmd.ID, dir)
	}
	if err != nil {
		return err
	}
	if _, err := results.Verify(ctx, dir, results.Trust{Head: run.Head}); err != nil {
		return fmt.Errorf("%s was fetched, but does not verify: %w", dir, err)
	}
	fmt.Fprintln(c.stdout, dir)
	return nil
}

type runsCancelCmd struct {
	ID string `arg:"" help:"The run."`
}

func (cmd *runsCancelCmd) Run(ctx context.Context, c *console, client *server.Client) error {
	run, err := client.Cancel(ctx, cmd.ID)
	if err == nil {
		printRun(c.stdout, run)
	}
	return err
}

type runsResumeCmd struct {
	ID          string   `arg:"" help:"The run."`
	Keys        keyFlags `embed:""`
	ClassHeader []string `type:"pairs" placeholder:"CLASS=KEY:VALUE" help:"Headers for one class of a mix alone."`
}

func (cmd *runsResumeCmd) Run(ctx context.Context, c *console, client *server.Client) error {
	shared, own, err := cmd.Keys.headers(c.getenv)
	if err != nil {
		return err
	}
	_, classes, err := (&keyFlags{ArmHeader: cmd.ClassHeader}).headers(c.getenv)
	if err != nil {
		return errors.New("a --class-header is not a valid CLASS=KEY:VALUE")
	}
	run, err := client.Resume(ctx, cmd.ID, server.Keys{Header: shared, Arms: own, Classes: classes})
	if err == nil {
		printRun(c.stdout, run)
	}
	return err
}

type runsPushCmd struct {
	Dir     string `arg:"" help:"The result folder."`
	RunName string `placeholder:"NAME" help:"What the history calls it; by default the folder's name."`
}

func (cmd *runsPushCmd) Run(ctx context.Context, c *console, client *server.Client) error {
	if _, err := os.Stat(filepath.Join(cmd.Dir, store.ReceiptsFile)); err != nil {
		return fmt.Errorf("%s is not a result folder: %w", cmd.Dir, err)
	}
	run, err := client.Push(ctx, cmd.Dir, cmp.Or(cmd.RunName, filepath.Base(cmd.Dir)), c.user())
	if err == nil {
		fmt.Fprintln(c.stdout, plain.Line(run.ID))
	}
	return err
}
