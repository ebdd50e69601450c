package results_test

import (
	"context"
	"fmt"
	"log"

	"github.com/loadline/loadline/loadcore"
	"github.com/loadline/loadline/results"
)

func ExampleFolder_Report() {
	folder, err := results.Open("testdata/format1")
	if err != nil {
		log.Fatal(err)
	}
	report, err := folder.Report()
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(report.State, report.Labels[0])
	for _, arm := range report.Arms {
		for _, p := range arm.Points {
			fmt.Printf("%s at %v/s: goodput %v/s\n", arm.Name, p.Rate, p.Goodput)
		}
	}
	// Output:
	// MEASURED simulated
	// first at 20/s: goodput 18.5/s
	// first at 320/s: goodput 32/s
	// second at 20/s: goodput 18/s
	// second at 320/s: goodput 0/s
}

func ExampleFolder_Records() {
	folder, err := results.Open("testdata/format1")
	if err != nil {
		log.Fatal(err)
	}
	phases := map[loadcore.Phase]int{}
	for record, err := range folder.Records(folder.Attempts()[0]) {
		if err != nil {
			log.Fatal(err)
		}
		phases[record.Phase]++
	}
	fmt.Println(phases)
	// Output: map[lead_in:8 tail:4 window:20]
}

func ExampleVerify() {
	// The head must come from somewhere that you trust, such as the author's paper.
	const published = "8ee169a865fff01ec2ba6e9630594979aa4c778057de06c6fc9ee0d79e71ae95"
	verified, err := results.Verify(context.Background(), "testdata/format1", results.Trust{Head: published})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("interrupted:", verified.Interrupted)
	// Output: interrupted: false
}
