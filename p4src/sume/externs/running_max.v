// Each task's two progress words, as p4src/include/stages/progress.p4 describes them.
// It takes a request every cycle, and answers two cycles later with the slot's page as it was.

`timescale 1 ps / 1 ps

module @MODULE_NAME@ (
    input  wire         clk_lookup,
    input  wire         rst,
    input  wire         tuple_in_@EXTERN_NAME@_input_VALID,
    input  wire [128:0] tuple_in_@EXTERN_NAME@_input_DATA,
    output reg          tuple_out_@EXTERN_NAME@_output_VALID,
    output reg  [255:0] tuple_out_@EXTERN_NAME@_output_DATA
);
    localparam [7:0] OP_CLEAR = 2, OP_UPDATE = 3, OP_OUTPUT = 4, OP_ACK = 5;

    // `called` is 0 for a packet that did not reach the call.
    reg        valid, called;
    reg [7:0]  op;
    reg [3:0]  slot, reducer;
    reg [47:0] records;
    reg [63:0] status;

    // Distributed RAM reads within the cycle, so no request can overtake the one before.
    reg [127:0] even_slots [0:7];
    reg [127:0] odd_slots  [0:7];
    integer i;
    initial for (i = 0; i < 8; i = i + 1) begin
        even_slots[i] = 0;
        odd_slots[i]  = 0;
    end

    wire [2:0]   page = slot[3:1];
    wire [127:0] even = even_slots[page];
    wire [127:0] odd  = odd_slots[page];

    wire [15:0] old_owed;
    wire [47:0] old_records;
    wire [63:0] old_status;
    assign {old_owed, old_records, old_status} = slot[0] ? odd : even;

    wire        clears  = op == OP_CLEAR;
    wire        reports = op == OP_UPDATE || op == OP_OUTPUT;
    wire [15:0] debtor  = 16'd1 << reducer;

    wire [127:0] updated = clears ? 128'd0 : {
        op == OP_OUTPUT ? old_owed | debtor : op == OP_ACK ? old_owed & ~debtor : old_owed,
        reports && records > old_records ? records : old_records,
        reports && status > old_status ? status : old_status
    };

    always @(posedge clk_lookup) begin
        valid <= tuple_in_@EXTERN_NAME@_input_VALID && !rst;
        {called, op, slot, reducer, records, status} <= tuple_in_@EXTERN_NAME@_input_DATA;

        if (valid && called && (clears || !slot[0])) even_slots[page] <= updated;
        if (valid && called && (clears || slot[0]))  odd_slots[page]  <= updated;

        tuple_out_@EXTERN_NAME@_output_VALID <= valid && !rst;
        tuple_out_@EXTERN_NAME@_output_DATA  <= {even, odd};
    end
endmodule
