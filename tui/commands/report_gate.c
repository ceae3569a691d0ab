/* The verdict of --fail-above, as text. */
#include "tui/commands/report.h"

static void write_growth(const struct selection *selection, const struct growth *growth,
                         struct buffer *out) {
    int64_t amount = rounded(growth_amount(growth));
    buffer_format(out, "  %s%s: %s%s",
                  growth->function ? selection_name(selection, growth->function) : "the total",
                  growth->function && !growth->is_flat ? ", with its callees" : "",
                  amount > 0 ? "+" : "", selection_format(selection, amount).text);
    if (selection->base_total)
        buffer_format(out, " (%+.1f%%)", percent(amount, selection->base_total));
    if (growth->noise > 0)
        buffer_format(out, "; noise explains up to %s",
                      selection_format(selection, rounded(growth->noise)).text);
    buffer_add_text(out, "\n");
}

static void write_caveats(const struct gate *gate, const struct selection *selection,
                          struct buffer *out) {
    bool is_by_total = selection->scaling == BASE_BY_TOTAL;
    if (gate->verdict != GATE_FAILED && selection->base_total && gate->total.noise > gate->limit)
        buffer_format(out,
                      "With so few samples, growth of up to %.0f%% can pass; run longer, or "
                      "sample more often.\n",
                      percent(rounded(gate->total.noise), selection->base_total));
    if (is_by_total)
        buffer_add_text(out, "The base is scaled to the same total, so only shares are judged.\n");
    if (gate->basis == NOISE_ASSUMED)
        buffer_add_text(out, "A file does not say how it was sampled, so its numbers are taken for "
                             "samples.\n");
}

void report_write_gate(const struct report *report, struct buffer *out) {
    static const char *const headings[] = {[GATE_PASSED] = "PASSED: nothing grew",
                                           [GATE_UNSURE] = "UNSURE: noise may explain what grew",
                                           [GATE_FAILED] = "FAILED: these grew"};
    const struct gate *gate = report->gate;
    const struct selection *selection = report->selection;
    if (gate->verdict == GATE_UNSURE && !selection->total) {
        buffer_add_text(out, "\nUNSURE: there are no samples to judge\n");
        return;
    }
    buffer_format(out, "\n%s by more than %g%% of the base's total, %s\n", headings[gate->verdict],
                  gate->percent, selection_format(selection, selection->base_total).text);
    array_each (growth, &gate->functions)
        write_growth(selection, growth, out);
    if (gate->total.verdict == gate->verdict)
        write_growth(selection, &gate->total, out);
    write_caveats(gate, selection, out);
}
