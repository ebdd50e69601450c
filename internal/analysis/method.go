package analysis

// Method is the version of the rules that turn records into verdicts, estimates and findings. Every
// receipt names it. Raise it with any release that changes them; the facts must never change.
const Method = 2
