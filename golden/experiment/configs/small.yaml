layers: 4
note: "$HOME and {{lr}} stay"
