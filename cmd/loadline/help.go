package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/alecthomas/kong"
)

// commonFlags are the few that most people need, for each command that has many.
var commonFlags = map[string]string{
	"capacity":      "arm goodput random-input-len random-output-len dataset-path time-budget max-rate out",
	"sweep":         "arm goodput rates users random-input-len random-output-len dataset-path time-budget out",
	"tune":          "launch vary goodput random-input-len random-output-len dataset-path time-budget out",
	"bench":         "base-url request-rate num-prompts goodput random-input-len random-output-len dataset-path save-result",
	"carryover":     "base-url request-rate num-prompts goodput random-input-len random-output-len dataset-path",
	"plan":          "mu latency cv mde trace",
	"report":        "output format full goodput demand gpus gpu-price require baseline",
	"manifest init": "arm goodput rates metadata out",
	"serve":         "data http allow-target",
	"agent":         "join credentials allow-target once",
	"sim":           "listen dialect max-batch",
}

// printHelp puts a command's common flags ahead of its groups, and for -h prints those alone.
func printHelp(options kong.HelpOptions, ctx *kong.Context) error {
	node := ctx.Selected()
	if node == nil || commonFlags[node.Path()] == "" {
		options.FlagsLast = true
		return kong.DefaultHelpPrinter(options, ctx)
	}
	common, short := strings.Fields(commonFlags[node.Path()]), slices.Contains(ctx.Args, "-h")
	// kong prints the program's flags before the command's, and each group where its first flag stands.
	flags := slices.Concat(node.Flags, ctx.Model.Flags)
	node.Flags, ctx.Model.Flags = nil, nil
	for _, name := range common {
		flag := flags[slices.IndexFunc(flags, func(f *kong.Flag) bool { return f.Name == name })]
		flag.Group, node.Flags = &kong.Group{Key: "Common", Title: "Most people need only these:"}, append(node.Flags, flag)
	}
	var others []*kong.Flag
	for _, flag := range flags {
		switch {
		case short || slices.Contains(common, flag.Name):
		case flag.Group == nil:
			flag.Group, others = &kong.Group{Key: "Other", Title: "Other"}, append(others, flag)
		default:
			node.Flags = append(node.Flags, flag)
		}
	}
	node.Flags = append(node.Flags, others...)
	if err := kong.DefaultHelpPrinter(options, ctx); err != nil || !short {
		return err
	}
	_, err := fmt.Fprintf(ctx.Stdout, "\nRun \"%s --help\" for the other flags.\n", node.FullPath())
	return err
}
