// For `cosign verify-attestation --policy`: the image passed an audit that read its layers and compared its answers,
// with no baseline to excuse a finding.
predicate!: {
	status!:          "passed"
	mode!:            "full" | "no-start"
	answersCompared!: >0
	known!:           0
}
