// The similarity matrix: adds one to a row's count for each sender. Slot 0's is in the top bits.
// It takes a request every cycle, and answers two cycles later with the row as it was.

`timescale 1 ps / 1 ps

module @MODULE_NAME@ (
    input  wire         clk_lookup,
    input  wire         rst,
    input  wire         tuple_in_@EXTERN_NAME@_input_VALID,
    input  wire [28:0]  tuple_in_@EXTERN_NAME@_input_DATA,
    output reg          tuple_out_@EXTERN_NAME@_output_VALID,
    output reg  [255:0] tuple_out_@EXTERN_NAME@_output_DATA
);
    localparam [7:0] OP_CLEAR = 2, OP_UPDATE = 3;

    // `called` is 0 for a packet that did not reach the call.
    reg        valid, called;
    reg [7:0]  op;
    reg [3:0]  slot;
    reg [15:0] senders;

    // Distributed RAM reads within the cycle, so no request can overtake the one before.
    reg [255:0] rows [0:15];
    integer i;
    initial for (i = 0; i < 16; i = i + 1) rows[i] = 0;

    wire [255:0] row = rows[slot];
    wire [255:0] raised;

    genvar n;
    generate for (n = 0; n < 16; n = n + 1) begin : counts
        assign raised[255 - 16 * n -: 16] = row[255 - 16 * n -: 16] + {15'd0, senders[n]};
    end endgenerate

    always @(posedge clk_lookup) begin
        valid <= tuple_in_@EXTERN_NAME@_input_VALID && !rst;
        {called, op, slot, senders} <= tuple_in_@EXTERN_NAME@_input_DATA;

        if (valid && called && (op == OP_UPDATE || op == OP_CLEAR))
            rows[slot] <= op == OP_CLEAR ? 256'd0 : raised;

        tuple_out_@EXTERN_NAME@_output_VALID <= valid && !rst;
        tuple_out_@EXTERN_NAME@_output_DATA  <= row;
    end
endmodule
